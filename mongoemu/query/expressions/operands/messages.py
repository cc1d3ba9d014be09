"""Values as the errors of expressions print them."""

from collections.abc import Callable
from typing import Any

from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import binary_subtype, date_from_millis, date_millis, type_name

_YEAR_0, _YEAR_10000 = -62167219200000, 253402300800000
_400_YEARS = 146097 * 86400000


def render_value(value: Any) -> str:
    """A computed value as error messages show it: `{a: 1, b: ["x", 2]}`."""
    return _RENDERERS.get(type_name(value), render)(value)


def stored_binary(data: bytes) -> bytes:
    """The bytes as mongod counts them: the old subtype 2 repeats its length before its data."""
    return len(data).to_bytes(4, "little") + data if binary_subtype(data) == 2 else data


def _date(date: Any) -> str:
    millis = date_millis(date)
    if not _YEAR_0 <= millis < _YEAR_10000:
        return "illegal date"
    # Python has no year 0. The year 400 has the same days.
    shift = _400_YEARS if millis < _YEAR_0 + _400_YEARS else 0
    moment = date_from_millis(millis + shift)
    return (
        f"{moment.year - (400 if shift else 0):04}{moment.isoformat(timespec='milliseconds')[4:]}Z"
    )


def _object(document: dict[str, Any]) -> str:
    fields = ", ".join(f"{name}: {render_value(value)}" for name, value in document.items())
    return f"{{{fields}}}"


_RENDERERS: dict[str, Callable[[Any], str]] = {
    "missing": lambda _: "MISSING",
    "double": lambda number: f"{number:g}",
    "string": lambda text: f'"{text}"',
    "object": _object,
    "array": lambda array: f"[{', '.join(map(render_value, array))}]",
    "binData": lambda data: (
        f'BinData({binary_subtype(data)}, "{stored_binary(data).hex().upper()}")'
    ),
    "objectId": str,
    "date": _date,
    "dbPointer": lambda pointer: f'DBRef("{pointer.namespace}", {pointer.id})',
    "javascript": lambda code: f'Code("{code!s}")',
    "symbol": lambda symbol: f'Symbol("{symbol.text}")',
    "javascriptWithScope": lambda code: f'CodeWScope("{code!s}", {render(code.scope)})',
}
