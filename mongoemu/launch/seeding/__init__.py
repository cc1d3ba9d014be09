"""Fills an empty server before it is ready: the root user, and what `--load` names."""
