"""`explain`: the command, the sections of its reply, and pipelines."""
