"""Matching and scoring. Each query answers as the Lucene query that mongot would run."""
