"""Definitions of search indexes, as `createSearchIndexes` takes them, and their checks."""
