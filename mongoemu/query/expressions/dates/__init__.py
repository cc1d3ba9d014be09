"""Date operators."""
