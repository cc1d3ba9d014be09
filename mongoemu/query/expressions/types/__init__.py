"""Type operators: conversions, and tests of a value's type."""
