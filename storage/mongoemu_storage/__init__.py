"""Values and their order, records, indexes, the catalog, the change log and the disk."""
