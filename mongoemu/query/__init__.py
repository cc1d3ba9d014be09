"""The query language, compiled to closures. No I/O."""
