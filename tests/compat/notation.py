"""Values as text that tells every BSON type apart: 6, 6L, 6.0 and 6m are four numbers."""

import json
from datetime import datetime

from bson import Code, Decimal128, Int64

from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Symbol, binary_subtype


def show(value):
    kind = type(value)
    if kind is dict:
        return "{" + ",".join(f"{_name(name)}:{show(item)}" for name, item in value.items()) + "}"
    if kind is list:
        return "[" + ",".join(map(show, value)) + "]"
    if kind is str:
        return json.dumps(value)
    if kind is float:
        return repr(value)
    if kind is Int64:
        return f"{int(value)}L"
    if kind is Decimal128:
        return f"{value}m"
    if kind is datetime:
        return f"Date({value.isoformat()})"
    if kind is Symbol:
        return f"Symbol({show(value.text)})"
    if kind is Code:
        return f"Code({show(str(value))},{show(value.scope)})"
    if isinstance(value, bytes):
        return f"BinData({binary_subtype(value)},{value.hex()})"
    return json.dumps(render(value))[1:-1]


def _name(name):
    return name if name.isascii() and name.isprintable() and name else json.dumps(name)
