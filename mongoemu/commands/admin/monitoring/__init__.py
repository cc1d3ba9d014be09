"""The commands that report on the server: its operations, counters, sizes and log."""
