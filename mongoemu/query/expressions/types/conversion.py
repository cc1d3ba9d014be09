"""`$convert` and its shorthands."""

from collections.abc import Container
from functools import cache, partial
from typing import Any

from bson import Code

from mongoemu.query.context import Context
from mongoemu.query.expressions.operands.fallbacks import Fallbacks
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import ABSENT, call, requiring, special
from mongoemu.query.expressions.tree import Constant, Expression
from mongoemu.query.expressions.types import bases, binary_numbers, json_text
from mongoemu.query.expressions.types.binary_text import (
    WRITERS,
    read_binary,
    with_subtype,
    write_binary,
)
from mongoemu.query.expressions.types.casts import (
    CASTS,
    Cast,
    cast_column,
    failure,
    refusal,
    wide_number_parser,
)
from mongoemu.query.fields import NUMBER_NAMES
from mongoemu.query.numbers import exact_int
from mongoemu.versions import Profile
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse
from mongoemu_storage.values.types import (
    MISSING,
    NUMBER_TYPES,
    TYPE_CODES,
    binary_subtype,
    is_nullish,
    type_name,
)

_CONVERT = requiring("input", "to").plus("format", "onNull", "onError")
_WITHOUT_FORMAT = requiring("input", "to").plus("onNull", "onError")
_WIDE_CONVERT = _CONVERT.plus("base", "byteOrder")
_BYTE_ORDERS = {"little": "<", "big": ">"}
_JSON_KINDS = {"array": list, "object": dict}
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
    "$toArray": ("array", None),
    "$toObject": ("object", None),
}
_SINCE = {"$toUUID": "8.0", "$toArray": "8.3", "$toObject": "8.3"}


def _target_name(to: Any) -> str:
    if type(to) is str:
        if to not in TYPE_CODES:
            raise bad_value(f"Unknown type name: {to}")
        return to
    if type(to) not in NUMBER_TYPES:
        message = f"$convert's 'to' argument must be a string or number, but is {type_name(to)}"
    elif (code := exact_int(to)) is None:
        message = "In $convert, numeric 'to' argument is not an integer"
    elif code not in _NAMES_BY_CODE:
        message = f"In $convert, numeric value for 'to' does not correspond to a BSON type: {code}"
    else:
        return _NAMES_BY_CODE[code]
    raise failed_to_parse(message)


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


def _choice(name: str, value: Any, choices: Container[str], *error_codes: int) -> str | None:
    if value is ABSENT or is_nullish(value):
        return None
    if type(value) is not str:
        found = f"{type_name(value)} with value {render_value(value)}"
        message = f"$convert requires that '{name}' be a string, found: {found}"
        raise MongoError(error_codes[0], message)
    if value not in choices:
        raise MongoError(error_codes[1], f"Invalid '{name}' argument for $convert: {value}")
    return value


def _keeping_subtype(subtype: int, data: bytes) -> bytes:
    if binary_subtype(data) != subtype:
        raise refusal("Conversions between different BinData subtypes are not supported")
    return data


def _find_wide_cast(
    source: str, target: str, subtype: Any, base: int | None, order: str
) -> Cast | None:
    """The conversions that `Profile.wide_convert` adds or changes."""
    if target == "string":
        if base and source in NUMBER_NAMES:
            return partial(bases.write_in_base, base)
        return json_text.write_json if source in _JSON_KINDS else json_text.AS_TEXT.get(source)
    if source == "string":
        if target in NUMBER_NAMES:
            return wide_number_parser(target, bases.reader_in_base(base, target) if base else None)
        if target in _JSON_KINDS:
            return partial(json_text.read_json, _JSON_KINDS[target])
    elif target == "binData":
        if source == "binData":
            return partial(_keeping_subtype, _subtype(subtype))
        if source in binary_numbers.NUMBER_LAYOUTS:
            return partial(binary_numbers.pack_number, source, order, _subtype(subtype))
        if source == "array":
            _subtype(subtype)  # checked, though a vector has its own
            return partial(binary_numbers.pack_vector, order)
    elif source == "binData":
        if target in binary_numbers.NUMBER_LAYOUTS:
            return partial(binary_numbers.unpack_number, target, order)
        if target == "array":
            return partial(binary_numbers.unpack_vector, order)
    return None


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
    return _plain_cast(source, target)


def _plain_cast(source: str, target: str) -> Cast:
    if source not in CASTS.get(target, ()):
        raise failure(f"Unsupported conversion from {source} to {target}")
    return CASTS[target][source]


def _converter(
    profile: Profile,
    fallbacks: Fallbacks,
    to: Any,
    format_value: Any,
    base_value: Any = ABSENT,
    order_value: Any = ABSENT,
) -> Cast:
    if is_nullish(to):
        return lambda value: fallbacks.on_null if is_nullish(value) else None
    options = to if type(to) is dict and profile.converts_binary else {"type": to}
    target = _target_name(options.get("type", MISSING))
    subtype = options.get("subtype", 0)
    known: dict[type, Cast] = {}

    def first_of_its_type(value: Any) -> Any:
        if is_nullish(value):
            return fallbacks.on_null
        has_base = base_value is not ABSENT and not is_nullish(base_value)
        base = bases.checked_base(base_value) if has_base else None
        format_name = _choice("format", format_value, WRITERS, 4341114, 4341125)
        order = _choice("byteOrder", order_value, _BYTE_ORDERS, 9130001, 9130002) or "little"
        source, cast = type_name(value), None
        if profile.wide_convert:
            cast = _find_wide_cast(source, target, subtype, base, _BYTE_ORDERS[order])
        elif not profile.converts_binary:
            cast = _plain_cast(source, target)
        cast = cast or _find_cast(source, target, subtype, format_name)
        if type(value) is not Code:  # one class serves two types
            known[type(value)] = cast
        return cast(value)

    cast_for = known.get
    return fallbacks.catching(lambda value: cast_for(type(value), first_of_its_type)(value))


@special("$convert")
def parse_convert(spec: Any, context: Context) -> Expression:
    if not context.profile.converts_binary:
        _WITHOUT_FORMAT.check("$convert", spec)
    arguments = _WIDE_CONVERT if context.profile.wide_convert else _CONVERT
    value, to, format_name, on_null, on_error, *later = arguments.parse("$convert", spec, context)
    converter, settings = partial(_converter, context.profile), [to, format_name, *later]
    return Fallbacks(on_null, on_error).around("$convert", converter, value, settings)


def _register_shorthand(name: str, to: Any, format_name: str | None) -> None:
    convert_in = cache(
        lambda profile: _converter(profile, Fallbacks(Constant(None)), to, format_name)
    )
    columnwise = partial(cast_column, to) if type(to) is str else None

    @special(name, since=_SINCE.get(name))
    def parser(spec: Any, context: Context) -> Expression:
        operands = spec if type(spec) is list else [spec]
        if len(operands) != 1:
            raise MongoError(50723, f"{name} requires a single argument, got {len(operands)}")
        convert = convert_in(context.profile)
        return call(name, convert, [parse(operands[0], context)], columnwise=columnwise)


for _name, _shorthand in _SHORTHANDS.items():
    _register_shorthand(_name, *_shorthand)
