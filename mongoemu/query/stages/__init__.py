"""Aggregation stages. Each module adds its own to `pipeline.registry` when it is imported."""
