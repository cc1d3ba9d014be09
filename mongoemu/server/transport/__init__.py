"""Moves bytes to and from one client, with or without TLS."""
