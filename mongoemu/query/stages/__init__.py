"""Aggregation stages. Importing a module registers its stages."""
