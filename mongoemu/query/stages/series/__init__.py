"""Stages that work along sorted partitions: `$setWindowFields`, `$fill` and `$densify`."""
