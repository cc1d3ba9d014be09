"""Users, roles, their privileges and their credentials."""
