import random
import struct

import bson
import pytest

from mongoemu_storage.values import codec
from mongoemu_storage.values.codec import lossless
from mongoemu_storage.values.errors import MongoError


def document(*elements):
    content = b"".join(elements)
    return struct.pack("<i", len(content) + 5) + content + b"\0"


def text(data):
    return struct.pack("<i", len(data) + 1) + data + b"\0"


ONE = struct.pack("<i", 1)
ELEMENTS = {
    "undefined": b"\x06v\0",
    "symbol": b"\x0ev\0" + text(b"sym"),
    "dbPointer": b"\x0cv\0" + text(b"db.c") + bytes(12),
    "DBRef out of order": b"\x03v\0" + document(b"\x10$id\0" + ONE, b"\x02$ref\0" + text(b"c")),
    "DBRef": b"\x03v\0" + document(b"\x02$ref\0" + text(b"c"), b"\x10$id\0" + ONE),
    "DBRef with more": bson.encode({"v": bson.DBRef("c", 1, "db", more=1)})[4:-1],
    "repeated name": b"\x10v\0" + ONE + b"\x0av\0",
    "far date": b"\x09v\0" + struct.pack("<q", 2**62),
    "small long": b"\x12v\0" + struct.pack("<q", 1),
    "NaN with a payload": b"\x01v\0" + bytes.fromhex("010000000000f87f"),
    "regex options out of order": b"\x0bv\0a\0xi\0",
    "text that is not UTF-8": b"\x02v\0" + text(b"\xff\xfe"),
    "short UUID": b"\x05v\0" + ONE + b"\x04a",
    "old binary": b"\x05v\0" + struct.pack("<i", 5) + b"\x02" + ONE + b"a",
    "code with scope": bson.encode({"v": bson.Code("x", {"x": 1})})[4:-1],
    "decimal": b"\x13v\0" + bytes(range(16)),
    "keys and timestamp": b"\xffa\0\x7fb\0\x11c\0" + bytes(range(8)),
}


@pytest.mark.parametrize("element", ELEMENTS.values(), ids=ELEMENTS)
def test_bytes_survive_decoding(element):
    raw = document(element, b"\x10_id\0" + ONE)
    assert codec.encode(codec.decode(raw)) == raw
    assert lossless.encode(lossless.decode(raw)) == raw
    assert [codec.encode(each) for each in codec.decode_many([raw, raw])] == [raw, raw]


@pytest.mark.parametrize("element", ELEMENTS.values(), ids=ELEMENTS)
def test_a_large_document_reuses_its_bytes_around_a_change(element):
    raw = document(element, codec.encode_fields({"a": list(range(1000)), "b": {}, "c": 1}))
    old = codec.decode(raw)
    for new in (old | {"b": {"x": None}}, {"z": 1} | old, dict(list(old.items())[1:-1])):
        assert codec.encode_changed(new, old, raw) == lossless.encode(new)


@pytest.mark.parametrize("element", ELEMENTS.values(), ids=ELEMENTS)
def test_bytes_survive_an_insert_and_an_update(bare, element):
    stored = codec.decode(document(b"\x10_id\0" + ONE, element))
    bare.run({"insert": "c", "documents": [stored]})
    bare.run({"update": "c", "updates": [{"q": {}, "u": {"$set": {"z": 1}}}]})
    (found,) = bare.run({"find": "c"})["cursor"]["firstBatch"]
    assert codec.encode(found) == document(b"\x10_id\0" + ONE, element, b"\x10z\0" + ONE)


@pytest.mark.parametrize(
    "raw",
    [
        document(b"\x20v\0"),
        document(b"\x08v\0\x02"),
        document(b"\x02v\0" + struct.pack("<i", 99) + b"a\0"),
        document(b"\x03v\0" + struct.pack("<i", 99) + b"\0"),
        document(b"\x10v"),
        document()[:-1] + b"\1",
    ],
)
def test_invalid_bson_is_refused(raw):
    with pytest.raises(MongoError) as failure:
        codec.decode(raw)
    assert failure.value.code == 22


def test_nesting_past_the_limit_is_refused():
    raw = document()
    for _ in range(200):
        raw = document(b"\x03a\0" + raw)
    assert codec.encode(codec.decode(raw)) == raw
    with pytest.raises(MongoError, match="depth"):
        codec.decode(document(b"\x03a\0" + raw))


def test_the_quick_bounds_on_depth_agree_with_a_walk():
    seeded = random.Random(1)
    for _ in range(300):
        value = seeded.choice([1, {}, "x" * 2000])
        for _ in range(seeded.randrange(15, 25)):
            value = {"": value} if seeded.random() < 0.8 else [value]
        text = seeded.choice("x\3é") * seeded.choice([0, 100, 9000])
        document = {"text": seeded.choice([text, text.encode()]), "": value}
        expected = codec.nests_beyond(document, 20)
        assert codec.exceeds_depth(codec.encode(document), document, 20) == expected
