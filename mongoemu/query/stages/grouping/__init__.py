"""Stages that make one document of each group: `$group`, `$bucket`, `$count` and their like."""
