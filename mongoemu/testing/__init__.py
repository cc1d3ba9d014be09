"""The Python API for tests, and the pytest plugin."""
