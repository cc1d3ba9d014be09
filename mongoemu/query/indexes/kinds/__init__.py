"""The special kinds of index. Each is a subclass of `Definition`, imported on first use."""
