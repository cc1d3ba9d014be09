"""Compressed columns, as mongod 8.0.23 made them of these values."""

from contextlib import suppress
from datetime import datetime
from itertools import islice

import pytest
from bson import ObjectId

from mongoemu_storage.values.codec.bson_column import decompress
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING
from tests.compat.tables import D, L

COLUMNS = [
    ([5, 6, 4, MISSING, 2**31 - 1], "100005000000812c00000300f0ffff6effffff0f00000000"),
    ([7] * 300 + [8], "100007000000821f000000000000000200000000000000020000000000008000"),
    ([L(n << 30) for n in (1, 5, 2)], "12000000004000000000810e00000020000000feffffff1700000000"),
    (
        [1.5, 1.25, 1.0001, 0.1 + 0.2, -0.0],
        "0100000000000000f83fc07d380100144e0000809e270f0bb5a699030100000000000000008000",
    ),
    (
        ["ab", "ac", "", "x" * 17, "é"],
        "020003000000616200802d000000140b0300020012000000787878787878787878787878787878787800802e"
        "7518000000000000",
    ),
    (
        [datetime(2020, 1, 1, 0, n * n) for n in range(4)],
        "090000e8665e6f010000800c4c1d80a903983a00",
    ),
    (
        [ObjectId(f"{n:08x}0102030405{n * 300:06x}") for n in range(1, 4)],
        "070000000001010203040500012c808d2520000000000000",
    ),
    ([D("1.5"), D("1.7")], "13000f000000000000000000000000003e30804e0000000000000000"),
    ([b"ab", b"ad"], "050002000000006162800e4000000000000000"),
    ([True, False, MISSING, True], "080001801c0000ffff2f000000"),
    (
        [{"a": 1, "b": {"c": "x"}}, {"a": 2}, MISSING, {"b": {"c": "y"}}],
        "f11d000000106100010000000362000e0000000263000200000078000000800b001000fcffffff800b00f8ff"
        "ffff05000000",
    ),
    (
        [[1, 2], [3], [1, 4]],
        "f213000000103000010000001031000200000000800c00000400300000800c0000ffff4f00000000",
    ),
]


@pytest.mark.parametrize(("values", "column"), COLUMNS)
def test_a_column_gives_its_values_back(values, column):
    assert repr(list(decompress(bytes.fromhex(column)))) == repr(values)


@pytest.mark.parametrize("column", [bytes.fromhex(column) for _, column in COLUMNS])
def test_a_damaged_column_raises_only_mongodb_errors(column):
    with pytest.raises(MongoError):
        list(decompress(column[:-1]))
    for place in range(len(column)):
        for byte in (0x01, 0x8F, 0x90, 0xF1, 0xFF):
            with suppress(MongoError):
                list(islice(decompress(column[:place] + bytes([byte]) + column[place + 1 :]), 400))
