"""A server's state: its operations, sessions, cursors, locks, users and topology."""
