"""Hybrid search: `$score`, and the stages that fuse the results of several pipelines."""
