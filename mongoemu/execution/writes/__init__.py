"""Runs insert, update and delete statements."""
