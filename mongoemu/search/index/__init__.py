"""The contents of a search index: terms, values and vectors, by document."""
