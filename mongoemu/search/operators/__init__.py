"""The operators of `$search`. Importing the package registers them."""

from mongoemu.search.operators import compound, geo, query_string, span, text, values, vectors

_FAMILIES = (compound, geo, query_string, span, text, values, vectors)
