"""The operators of `$search`. Importing the package registers them."""

from mongoemu.search.operators import compound, geo, query_string, span, text, values, vectors
from mongoemu.search.operators.registry import NAMES, Operator, Place, read_operator

__all__ = ["NAMES", "Operator", "Place", "read_operator"]
_FAMILIES = (compound, geo, query_string, span, text, values, vectors)
