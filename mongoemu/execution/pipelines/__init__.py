"""Runs an aggregation pipeline on a collection, a view or a change stream."""
