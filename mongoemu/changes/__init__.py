"""Change events and resume tokens."""
