"""The kinds of collection that are not plain stored documents."""
