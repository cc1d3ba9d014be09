"""One module a family. Each has a list `CASES`, made with `tests.compat.tables`."""
