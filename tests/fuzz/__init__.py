"""Fuzzing of the parsers. `python -m tests.fuzz TARGET` needs atheris; the tests here do not."""
