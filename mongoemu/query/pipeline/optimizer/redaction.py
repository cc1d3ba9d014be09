"""The `$match` conditions that mongod copies ahead of `$redact`: pruning cannot satisfy them."""

from typing import Any

from mongoemu.query.paths import has_position
from mongoemu_storage.values.types import Document, is_nullish

_COMPARISONS = ("$eq", "$gt", "$gte", "$lt", "$lte")
_ALWAYS_SAFE = ("$regex", "$options", "$mod", "$type")


def is_redact_safe(spec: Document) -> bool:
    return all(
        all(map(is_redact_safe, operand))
        if name in ("$and", "$or")
        else name[:1] != "$" and not has_position(name) and _is_safe_test(operand)
        for name, operand in spec.items()
    )


def _is_safe_test(test: Any) -> bool:
    if type(test) is not dict or not next(iter(test), "").startswith("$"):
        return _is_scalar(test)
    return all(
        name in _ALWAYS_SAFE
        or (name in _COMPARISONS and _is_scalar(operand))
        or (name in ("$in", "$all") and all(map(_is_scalar, operand)))
        for name, operand in test.items()
    )


def _is_scalar(value: Any) -> bool:
    return type(value) not in (dict, list) and not is_nullish(value)
