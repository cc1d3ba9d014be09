"""Values as the errors of expressions print them."""

from collections.abc import Callable
from typing import Any

from mongoemu_storage.render import render
from mongoemu_storage.values import binary_subtype, date_from_millis, date_millis, type_name

_YEAR_10000 = 253402300800000


def render_value(value: Any) -> str:
    """The style of computed values: `{a: 1, b: ["x", 2]}`."""
    return _RENDERERS.get(type_name(value), render)(value)


def _date(date: Any) -> str:
    millis = date_millis(date)
    if not -62135596800000 <= millis < _YEAR_10000:
        return f"illegal date ({millis})"
    return f"{date_from_millis(millis).isoformat(timespec='milliseconds')}Z"


def _object(document: dict[str, Any]) -> str:
    fields = ", ".join(f"{name}: {render_value(value)}" for name, value in document.items())
    return f"{{{fields}}}"


_RENDERERS: dict[str, Callable[[Any], str]] = {
    "missing": lambda _: "MISSING",
    "double": lambda number: f"{number:g}",
    "string": lambda text: f'"{text}"',
    "object": _object,
    "array": lambda array: f"[{', '.join(map(render_value, array))}]",
    "binData": lambda data: f'BinData({binary_subtype(data)}, "{data.hex().upper()}")',
    "objectId": str,
    "date": _date,
    "dbPointer": lambda pointer: f'DBRef("{pointer.namespace}", {pointer.id})',
    "javascript": lambda code: f'Code("{code!s}")',
    "symbol": lambda symbol: f'Symbol("{symbol.text}")',
    "javascriptWithScope": lambda code: f'CodeWScope("{code!s}", {_object(code.scope)})',
}
