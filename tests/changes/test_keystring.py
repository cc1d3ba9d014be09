"""KeyStrings are mongod's, sort as their values do, and decode to the very same values."""

import math
import random
from contextlib import suppress

import pytest
from bson import Binary, Code, Decimal128, Int64, Timestamp

from mongoemu.changes import keystring
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.types import Symbol

D = Decimal128

# An _id, its bytes in a token of mongod 8.0.23, and that token's type bits.
FROM_MONGOD = [
    (-300, "26FDA7", ""),
    (Int64(-(2**63)), "1FF83FFFFFFFFFFFFF", "820001"),
    (1.5, "2B0380000000000000", "828000"),
    (-0.1, "280119999999999997", "828000"),
    (5e-324, "2A59A0000000000000", "828000"),
    (1e300, "337C6FC8791000EB38", "828000"),
    (-math.inf, "1F0000000000000000", "828000"),
    (D("0.1"), "2AFEE6666666666666", "82807D"),
    (D("-1.500"), "27FC7FFFFFFFFFFFFF", "82805D"),
    (D("0.1000000000000000000000000000000001"), "2AFEE66666666666670B8E3A78112E8157", "82803F"),
    (D("123.4567890123456789"), "2BF774F01FED32600101BCD8C1EF6FACB1", "828005"),
    (D("9007199254740993.5"), "31400000000000030306F05B59D3B20000", "82807D"),
    (D("1E+30"), "330C527CB2734119D310C58E6400000000", "82803F"),
    (D("3E-100"), "2AB689FEC656D507C706363D599C66FA69", "82801F"),
    (D("7E-320"), "2A5B5758286117A47D02AB9231E6DCA376", "828003"),
    (D("-1E-6000"), "28FEE1CEB239BB726CC73EA4F5FFFFFFFF", "828007"),
    (D("1E+6000"), "33DEDE314DC6448D9338C15B0A00000000", "828005"),
    (D("-0E+5"), "29", "838017A4"),
    ("a\0b", "3C6100FF6200", ""),
    (Symbol("s"), "3C7300", "8180"),
    (Binary(b"ab", 2), "5A0602020000006162", ""),
    (Code("f", {"x": 2.0}), "AA66001E78002B0400", "828000"),
    ({"a": [True, None]}, "46506100506F140000", ""),
]


def numbers(count):
    draw = random.Random(1)
    for _ in range(count):
        digits = draw.choice([1, 15, 16, 20, 34])
        scale = draw.choice([-6000, -320, -77, 0, 0, 17, 308, 6000]) + draw.randint(-4, 4)
        yield D(f"{draw.choice('+-')}{draw.randrange(10**digits)}E{scale - digits}")
        yield draw.uniform(-1, 1) * 2.0 ** (draw.choice([-1060, -255, 0, 58]) + draw.randint(-9, 9))
        yield Int64(draw.choice([-1, 1]) * draw.getrandbits(draw.randint(1, 63)))


@pytest.mark.parametrize(("value", "data", "type_bits"), FROM_MONGOD)
def test_bytes_and_type_bits_are_those_of_mongod(value, data, type_bits):
    assert keystring.encode([value])[0].hex().upper() == data + "04"
    fields = [Timestamp(1, 1), 2, 128, 0, {"operationType": "insert", "_id": value}]
    key, bits = keystring.encode(fields)
    assert (bits or b"").hex().upper() == type_bits
    assert codec.identical(keystring.decode(key, bits), fields)


def test_numbers_come_back_with_their_type_and_digits():
    values = list(numbers(500))
    assert codec.identical(keystring.decode(*keystring.encode(values)), values)


def test_keys_sort_as_their_values_do():
    values = [*numbers(500), *(value for value, _, _ in FROM_MONGOD)]
    keys = [keystring.encode([value])[0] for value in sorted(values, key=order_key)]
    assert keys == sorted(keys)


def test_a_damaged_key_decodes_to_valid_bson_or_raises_a_mongo_error():
    draw = random.Random(2)
    for value in [*numbers(600), *(value for value, _, _ in FROM_MONGOD * 40)]:
        key, bits = keystring.encode([value])
        damaged = bytearray(key)
        damaged[draw.randrange(len(key))] = draw.randrange(256)
        bits = draw.choice([bits, b"\x83" + draw.randbytes(3)])
        with suppress(MongoError):
            raw = codec.encode({"": keystring.decode(bytes(damaged), bits)})
            assert codec.encode(codec.decode(raw)) == raw


def test_deep_nesting_is_refused():
    with pytest.raises(MongoError, match="nesting depth"):
        keystring.decode(b"\x50" * 10_000)
