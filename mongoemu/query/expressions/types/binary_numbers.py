"""Numbers and vectors as binary data, for `$convert` from 8.3 on. `order` is "<" or ">"."""

import struct
from array import array as typed_array
from itertools import chain
from typing import Any

from bson import Int64

from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.types.binary_text import with_subtype
from mongoemu.query.expressions.types.casts import refusal
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import binary_data, binary_subtype, make_binary

VECTOR_SUBTYPE = 9
_INT8, _PACKED_BIT, _FLOAT32 = 0x03, 0x10, 0x27
_BITS = [tuple(digit == "1" for digit in f"{byte:08b}") for byte in range(256)]

NUMBER_LAYOUTS: dict[str, tuple[type, dict[int, str]]] = {
    "int": (int, {1: "b", 2: "h", 4: "i"}),
    "long": (Int64, {1: "b", 2: "h", 4: "i", 8: "q"}),
    "double": (float, {4: "f", 8: "d"}),
}
"""Each type, with `struct`'s letter for each length that it can be read from."""


def pack_number(source: str, order: str, subtype: int, number: Any) -> bytes:
    layouts = NUMBER_LAYOUTS[source][1]
    return with_subtype(subtype, struct.pack(order + layouts[max(layouts)], number))


def unpack_number(target: str, order: str, value: bytes) -> Any:
    (kind, layouts), data = NUMBER_LAYOUTS[target], binary_data(value)
    if len(data) not in layouts:
        raise refusal(
            f"Failed to convert '{render_value(value)}' to number in $convert "
            f"because of invalid length: {len(data)}"
        )
    return kind(struct.unpack(order + layouts[len(data)], data)[0])


def pack_vector(order: str, numbers: list[Any]) -> bytes:
    """A BSON vector, in the narrowest of the three element types that holds all the numbers."""
    needs_floats, kinds = False, set(map(type, numbers))
    for number in numbers:
        if type(number) is float:
            needs_floats = needs_floats or not (number.is_integer() and -128 <= number <= 127)
        elif type(number) is not int and type(number) is not bool:
            raise refusal(
                "Converting array to BinData requires an array with numeric or bool content"
            )
        elif not -128 <= number <= 127:
            raise refusal(
                "Converting a BSON array with integers larger than INT8 is not supported."
            )
    if needs_floats:
        if bool in kinds:
            raise MongoError(16005, "can't convert from BSON type bool to double")
        singles = typed_array("f", numbers)  # which, unlike `struct`, overflows to infinity
        data = struct.pack(f"{order}BB{len(singles)}f", _FLOAT32, 0, *singles)
    elif float not in kinds and set(numbers) <= {0, 1}:
        padding = -len(numbers) % 8
        bits = "".join(["1" if number else "0" for number in numbers]) + "0" * padding
        data = bytes([_PACKED_BIT, padding]) + int(bits or "0", 2).to_bytes(len(bits) // 8)
    elif bool in kinds:
        raise MongoError(16003, "can't convert from BSON type bool to int")
    else:
        data = struct.pack(f"BB{len(numbers)}b", _INT8, 0, *map(int, numbers))
    return make_binary(data, VECTOR_SUBTYPE)


def unpack_vector(order: str, value: bytes) -> list[Any]:
    if binary_subtype(value) != VECTOR_SUBTYPE:
        raise refusal(
            "Conversion from binData to array is only supported for bindata with the vector subtype"
        )
    if not len(value):
        return []
    if len(value) == 1:
        raise MongoError(10506601, "binData length invalid")
    element, padding, data = value[0], value[1], value[2:]
    if element not in (_INT8, _PACKED_BIT, _FLOAT32):
        raise MongoError(
            10506600,
            "Invalid dType for provided BinData vector. Valid options are 0x10 for PACKED_BIT, "
            "0x03 for INT8, or 0x27 for FLOAT32.",
        )
    if padding > (7 if element == _PACKED_BIT else 0):
        message = "Padding must be between 0 and 7 for PACKED_BIT vectors, or 0 otherwise"
        raise MongoError(10506606, message)
    if element == _PACKED_BIT:
        return list(chain.from_iterable(map(_BITS.__getitem__, data)))[: 8 * len(data) - padding]
    if element == _INT8:
        return typed_array("b", data).tolist()
    if len(data) % 4:
        raise MongoError(
            10506602,
            "BinData vector of type FLOAT32 was malformed - expected to have at least four bytes "
            "left to read a FLOAT32 array element.",
        )
    return list(struct.unpack(f"{order}{len(data) // 4}f", data))
