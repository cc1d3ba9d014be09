import random

import pytest
from bson import Binary, Decimal128, Int64, ObjectId, Timestamp

from mongoemu_storage.values import codec
from mongoemu_storage.values.codec.templates import Templates
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import date_from_millis
from tests.storage.test_codec import ELEMENTS, ONE, document


def sample(seeded):
    """Documents of one layout, with a value of each type that can be a hole."""
    inner = {
        "double": seeded.choice([seeded.random(), -0.0, float("nan"), float("inf")]),
        "date": date_from_millis(seeded.choice([seeded.getrandbits(40), -(2**62)])),
        "list": [seeded.randrange(-99, 99), {"long": Int64(seeded.getrandbits(63))}, "same"],
    }
    return {
        "find": seeded.choice(["abcd", "éé", "a\0b\0"]),
        "filter": {"inner": inner, "_id": ObjectId(seeded.randbytes(12))},
        "uuid": Binary(seeded.randbytes(16), 4),
        "bytes": seeded.randbytes(3),
        "time": Timestamp(seeded.getrandbits(32), seeded.getrandbits(32)),
        "constant": {"flag": True, "nothing": None, "decimal": Decimal128("1.0")},
    }


def trained(seeded):
    templates = Templates()
    for _ in range(200):
        templates.decode(codec.encode(sample(seeded)))
    return templates


def outcome(decode, raw):
    try:
        return repr(decode(raw))
    except MongoError as error:
        return error.code, error.message


def test_documents_that_differ_in_values_share_a_template_and_keep_their_own_values():
    seeded = random.Random(1)
    templates = trained(seeded)
    raws = [codec.encode(sample(seeded)) for _ in range(50)]
    documents, fitted = zip(*map(templates.decode, raws))
    (template,) = set(fitted)
    assert template.varying == {"find", "filter", "uuid", "bytes", "time"}
    assert list(map(codec.encode, documents)) == raws
    assert repr(documents) == repr(tuple(map(codec.decode, raws)))


def test_any_changed_byte_gives_what_the_codec_gives():
    seeded = random.Random(2)
    templates, raw = trained(seeded), codec.encode(sample(seeded))
    for place in range(len(raw)):
        for byte in (0, 2, 0xFF, raw[place] ^ 1):
            changed = raw[:place] + bytes([byte]) + raw[place + 1 :]
            assert outcome(lambda data: templates.decode(data)[0], changed) == outcome(
                codec.decode, changed
            )


@pytest.mark.parametrize("element", ELEMENTS.values(), ids=ELEMENTS)
def test_rare_values_beside_a_hole_survive(element):
    templates = Templates()
    for number in range(10):
        raw = document(b"\x10first\0" + ONE, element, b"\x10_id\0" + bytes([number] * 4))
        assert codec.encode(templates.decode(raw)[0]) == raw


def test_adding_a_field_to_a_result_does_not_reach_the_next():
    templates, raw = Templates(), codec.encode({"insert": "c"})
    for _ in range(10):
        body, _ = templates.decode(raw)
        assert body == {"insert": "c"}
        body["documents"] = []


def test_a_template_serves_only_its_label_and_is_forgotten_among_many():
    templates, raw = Templates(), codec.encode({"ping": 1})
    for _ in range(4):
        templates.decode(raw, "one")
    assert templates.decode(raw, "one")[1] is not None
    assert templates.decode(raw, "other")[1] is None
    for label in range(1000):
        templates.decode(raw, label)
    assert templates.decode(raw, "one")[1] is None
