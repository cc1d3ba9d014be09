"""Boolean, comparison and conditional operators."""
