"""Records commands as they run: for the profiler, for `--verbose` and for tests."""
