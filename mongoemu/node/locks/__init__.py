"""Locks on collections, on databases and on the whole server."""
