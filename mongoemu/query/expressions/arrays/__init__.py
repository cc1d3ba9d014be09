"""Array and set operators."""
