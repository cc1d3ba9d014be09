"""What the dispatcher checks in every command before its handler runs."""
