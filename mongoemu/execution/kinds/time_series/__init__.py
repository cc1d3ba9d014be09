"""Time-series collections.

mongod packs measurements into buckets. Here they are plain documents with no index on `_id`.
"""
