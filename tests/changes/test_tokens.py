"""Tokens of every version are those that MongoDB makes from the same fields."""

from base64 import b64decode
from uuid import UUID

import pytest
from bson import Binary, Int64, ObjectId, Timestamp

from mongoemu.changes.tokens import BINARY, EVENT, Token, identify, parse_token
from mongoemu_storage.values.errors import MongoError

PHOENIX = "c9824837-3238-4d28-ae57-c6500c6018bf"
FIRST = {"_id": ObjectId("5f156b3f0de1faaef1b3df83")}
SECOND = {"_id": ObjectId("5f156b640de1faaef1b3df84")}
OF_3_6 = {"_data": b64decode("gl8NTwAAAAABFFoQBId+ETlGUEjUgfPVNXJ4WSsE")}


def event(version, operation, seconds, increment, uuid=None, key=None):
    uuid = uuid and Binary.from_uuid(UUID(uuid))
    identifier = identify(version, operation, key)
    return Token(seconds << 32 | increment, version, EVENT, 0, False, uuid, identifier)


_MIDDLE = "29295A1004C982483732384D28AE57C6500C6018BF"
_FIRST = "46645F696400645F156B3F0DE1FAAEF1B3DF830004"
_SECOND = "46645F696400645F156B640DE1FAAEF1B3DF840004"
REAL_TOKENS = [
    (event(0, "insert", 1595239231, 2, PHOENIX, FIRST), f"825F156B3F00000002{_MIDDLE}{_FIRST}"),
    (event(0, "update", 1595239263, 1, PHOENIX, FIRST), f"825F156B5F00000001{_MIDDLE}{_FIRST}"),
    (event(0, "insert", 1595239268, 1, PHOENIX, SECOND), f"825F156B6400000001{_MIDDLE}{_SECOND}"),
    (event(0, "delete", 1595239275, 1, PHOENIX, SECOND), f"825F156B6B00000001{_MIDDLE}{_SECOND}"),
    (event(0, "rename", 1595239318, 1, PHOENIX), f"825F156B9600000001{_MIDDLE}04"),
    (event(0, "drop", 1595239366, 1, PHOENIX), f"825F156BC600000001{_MIDDLE}04"),
    (event(0, "dropDatabase", 1595239378, 1), "825F156BD200000001292904"),
    (
        event(1, "insert", 0x6B370E22, 10, "6C5BD12D6C7048B19D1005F0A6892DE5", FIRST),
        f"826B370E220000000A2B022C0100296E5A10046C5BD12D6C7048B19D1005F0A6892DE5{_FIRST}",
    ),
    (Token(0x6B370E1F00000002, 2), "826B370E1F000000022B0429296E1404"),
    (
        event(2, "dropDatabase", 0x6B370E1F, 10)._replace(from_invalidate=True),
        "826B370E1F0000000A2B042C0100296F14463C6F7065726174696F6E5479706500"
        "3C64726F704461746162617365000004",
    ),
]


@pytest.mark.parametrize(("token", "data"), REAL_TOKENS)
def test_real_tokens_come_from_their_fields_and_parse_back(token, data):
    assert token.to_document() == {"_data": data}
    assert parse_token({"_data": data.lower()}) == token


def test_a_long_in_the_key_needs_type_bits():
    document = event(2, "insert", 1, 5, PHOENIX, {"_id": Int64(7)}).to_document()
    assert document["_typeBits"] == b"\x82\x00\x01"
    assert type(parse_token(document).identifier["documentKey"]["_id"]) is Int64


def test_the_binary_token_of_3_6_is_read():
    token = parse_token(OF_3_6)
    assert token.version == BINARY
    assert token.to_document() == OF_3_6
    assert token.describe() == {
        "version": "3.6",
        "clusterTime": Timestamp(0x5F0D4F00, 1),
        "uuid": Binary.from_uuid(UUID("877e1139-4650-48d4-81f3-d5357278592b")),
    }


def test_strict_refuses_the_binary_token():
    with pytest.raises(MongoError) as refusal:
        parse_token(OF_3_6, strict=True)
    assert refusal.value.code == 40647
