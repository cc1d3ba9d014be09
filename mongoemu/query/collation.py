"""Collations: the options of a `collation` document, and ICU's sort keys under them."""

from functools import lru_cache
from typing import Any

from mongoemu_storage.order import Collator
from mongoemu_storage.values import Document


class Collation:
    __slots__ = ("key", "spec")

    def __init__(self, spec: Document, key: Collator) -> None:
        self.spec = spec
        self.key = key


def parse_collation(spec: Document | None) -> Collation | None:
    """None for the simple collation."""
    if not spec or spec.get("locale") == "simple":
        return None
    return Collation(spec, _collator(spec["locale"], spec.get("strength", 3)).getSortKey)


@lru_cache(maxsize=64)
def _collator(locale: str, strength: int) -> Any:
    import icu

    collator = icu.Collator.createInstance(icu.Locale(locale))
    collator.setStrength(strength - 1)
    return collator
