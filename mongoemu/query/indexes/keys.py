"""Index keys: order keys joined into one tuple, with those of descending fields inverted."""

from collections.abc import Callable
from decimal import Decimal
from functools import total_ordering
from typing import Any

from mongoemu_storage.values import order
from mongoemu_storage.values.order import Key

AFTER = (128,)
"""Above every rank, so `prefix + AFTER` lies just past all keys that start with `prefix`."""

_MIRROR = bytes(range(255, -1, -1))
_TEXT_MIRROR = _MIRROR[1:] + b"\0"  # UTF-8 has no 0xff, so 0xff is free to end the text


@total_ordering
class _Reversed:
    __slots__ = ("payload",)

    def __init__(self, payload: Any) -> None:
        self.payload = payload

    def __eq__(self, other: object) -> bool:
        return type(other) is _Reversed and self.payload == other.payload

    def __hash__(self) -> int:
        return hash(self.payload)

    def __lt__(self, other: "_Reversed") -> bool:
        return bool(other.payload < self.payload)


def _mirror_text(text: str | bytes) -> bytes:
    if isinstance(text, bytes):  # a collation key, which has no zero before its end
        return text.rstrip(b"\0").translate(_MIRROR) + b"\xff"
    return text.encode(errors="surrogatepass").translate(_TEXT_MIRROR) + b"\xff"


# For common types, an inverted form of the key's payload that Python compares natively.
_MIRRORS: dict[int, Callable[[Any], Any]] = {
    order.NUMBER_RANK: lambda number: number.copy_negate() if type(number) is Decimal else -number,
    order.STRING_RANK: _mirror_text,
    order.OBJECT_ID_RANK: lambda binary: binary.translate(_MIRROR),
    order.BOOL_RANK: int.__neg__,
}


def descending(key: Key) -> Key:
    """A key that sorts the opposite way."""
    rank, payload = key
    if type(payload) is int or type(payload) is float:
        return -rank, -payload
    if payload is order.NAN_KEY[1]:
        return 1 - rank, 0
    return -rank, _MIRRORS.get(rank, _Reversed)(payload)
