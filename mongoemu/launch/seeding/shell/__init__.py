"""The built-in runner of init scripts: a few calls of mongosh, with its results, and no others."""
