"""BSON values: their types, encoding, order and text, and MongoDB's errors."""
