"""The commands that write documents, and the one path that all writes take."""
