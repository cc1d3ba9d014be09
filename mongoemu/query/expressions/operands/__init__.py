"""Kinds of operand that several operators share, and how errors print them."""
