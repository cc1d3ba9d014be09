"""What a search returns besides a set of hits: their order, facets and highlights."""
