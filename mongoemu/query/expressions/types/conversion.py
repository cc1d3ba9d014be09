"""`$convert` and its shorthands."""

from functools import partial
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.operands.fallbacks import Fallbacks
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import ABSENT, Arguments, call, special
from mongoemu.query.expressions.tree import Constant, Expression
from mongoemu.query.expressions.types.binary_text import (
    WRITERS,
    read_binary,
    with_subtype,
    write_binary,
)
from mongoemu.query.expressions.types.casts import CASTS, Cast, cast_column, failure
from mongoemu.query.numbers import exact_int
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, NUMBER_TYPES, TYPE_CODES, is_nullish, type_name

_REQUIRED = (codes.FailedToParse, "Missing '{name}' parameter to {op}")
_CONVERT = Arguments(
    {"input": _REQUIRED, "to": _REQUIRED, "format": None, "onNull": None, "onError": None},
    not_object=(codes.FailedToParse, "{op} expects an object of named arguments but found: {type}"),
    unknown=(codes.FailedToParse, "{op} found an unknown argument: {name}"),
)
_NAMES_BY_CODE = {code: name for name, code in TYPE_CODES.items()}
_SHORTHANDS = {
    "$toBool": ("bool", None),
    "$toInt": ("int", None),
    "$toLong": ("long", None),
    "$toDouble": ("double", None),
    "$toDecimal": ("decimal", None),
    "$toString": ("string", "auto"),
    "$toDate": ("date", None),
    "$toObjectId": ("objectId", None),
    "$toUUID": ({"type": "binData", "subtype": 4}, "uuid"),
}
_SINCE = {"$toUUID": "8.0"}


def _target_name(to: Any) -> str:
    if type(to) is str:
        if to not in TYPE_CODES:
            raise MongoError(codes.BadValue, f"Unknown type name: {to}")
        return to
    if type(to) not in NUMBER_TYPES:
        message = f"$convert's 'to' argument must be a string or number, but is {type_name(to)}"
    elif (code := exact_int(to)) is None:
        message = "In $convert, numeric 'to' argument is not an integer"
    elif code not in _NAMES_BY_CODE:
        message = f"In $convert, numeric value for 'to' does not correspond to a BSON type: {code}"
    else:
        return _NAMES_BY_CODE[code]
    raise MongoError(codes.FailedToParse, message)


def _subtype(value: Any) -> int:
    if type(value) not in NUMBER_TYPES:
        message = "For BinData, $convert's 'subtype' argument must be a number"
        raise MongoError(4341108, f"{message}, but is {type_name(value)}")
    subtype = exact_int(value)
    if subtype is None:
        raise MongoError(4341106, "In $convert, numeric 'subtype' argument is not an integer")
    if not (0 <= subtype <= 9 or 128 <= subtype <= 255):
        message = "In $convert, numeric value for 'subtype' does not correspond to a BinData type"
        raise MongoError(4341107, f"{message}: {subtype}")
    return subtype


def _format_name(value: Any) -> str | None:
    if value is ABSENT or is_nullish(value):
        return None
    if type(value) is not str:
        found = f"{type_name(value)} with value {render_value(value)}"
        raise MongoError(4341114, f"$convert requires that 'format' be a string, found: {found}")
    if value not in WRITERS:
        raise MongoError(4341125, f"Invalid 'format' argument for $convert: {value}")
    return value


def _find_cast(source: str, target: str, subtype: Any, format_name: str | None) -> Cast:
    if source == target == "binData":
        return partial(with_subtype, _subtype(subtype))
    if {source, target} == {"string", "binData"}:
        if format_name is None:
            message = f"Format must be speficied when converting from '{source}' to '{target}'"
            raise MongoError(4341115, message)
        if target == "string":
            return partial(write_binary, format_name)
        return partial(read_binary, format_name, _subtype(subtype))
    if source not in CASTS.get(target, ()):
        raise failure(f"Unsupported conversion from {source} to {target}")
    return CASTS[target][source]


def _converter(fallbacks: Fallbacks, to: Any, format_value: Any) -> Cast:
    if is_nullish(to):
        return lambda value: fallbacks.on_null if is_nullish(value) else None
    options = to if type(to) is dict else {"type": to}
    target = _target_name(options.get("type", MISSING))
    subtype = options.get("subtype", 0)
    known: dict[type, Cast] = {}

    def first_of_its_type(value: Any) -> Any:
        if is_nullish(value):
            return fallbacks.on_null
        source, format_name = type_name(value), _format_name(format_value)
        cast = known[type(value)] = _find_cast(source, target, subtype, format_name)
        return cast(value)

    cast_for = known.get
    return fallbacks.catching(lambda value: cast_for(type(value), first_of_its_type)(value))


@special("$convert")
def parse_convert(spec: Any, context: Context) -> Expression:
    value, to, format_name, on_null, on_error = _CONVERT.parse("$convert", spec, context)
    return Fallbacks(on_null, on_error).around("$convert", _converter, value, [to, format_name])


def _register_shorthand(name: str, to: Any, format_name: str | None) -> None:
    convert = _converter(Fallbacks(Constant(None)), to, format_name)
    columnwise = partial(cast_column, to) if type(to) is str else None

    @special(name, since=_SINCE.get(name))
    def parser(spec: Any, context: Context) -> Expression:
        operands = spec if type(spec) is list else [spec]
        if len(operands) != 1:
            raise MongoError(50723, f"{name} requires a single argument, got {len(operands)}")
        return call(name, convert, [parse(operands[0], context)], columnwise=columnwise)


for _name, _shorthand in _SHORTHANDS.items():
    _register_shorthand(_name, *_shorthand)
