"""Stages that run a sub-pipeline: `$lookup`, `$graphLookup`, `$unionWith` and `$facet`."""
