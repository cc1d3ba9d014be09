"""Each target takes any bytes, and raises only if it has found a fault."""

import struct
from contextlib import suppress
from functools import cache
from io import BytesIO

import trio

from mongoemu.changes import keystring
from mongoemu.changes.tokens import Token, identify, parse_token
from mongoemu.commands.dispatch import execute
from mongoemu.execution.kinds.tables import table_of
from mongoemu.node.client import Client
from mongoemu.node.operation import Operation
from mongoemu.node.settings import Settings
from mongoemu.node.state import Node
from mongoemu.node.topology import Topology
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.codec import lossless
from mongoemu_storage.values.errors import MongoError
from mongoemu_wire import COMPRESSORS, FrameReader, ProtocolError, parse_request
from mongoemu_wire.compression import compress
from tests.differential import cases, queries, values

EVERY_VALUE = [*values.NUMBERS, *values.EXTREMES, *values.STRINGS, *values.DATES, *values.RARE]


def frames(data):
    """The first byte says where the reads divide the rest."""
    reader, cut = FrameReader(), 1 + sum(data[:1])
    with suppress(ProtocolError):
        for frame in reader.feed(data[1:cut]) + reader.feed(data[cut:]):
            parse_request(frame)


def bson(data):
    """The quick codec agrees with the lossless one, on what is valid and on what it holds."""
    decoders = (lossless.decode, codec.decode, lambda raw: codec.decode_many([raw, raw])[1])
    outcomes = set()
    for decode in decoders:
        try:
            document = decode(data)
        except MongoError:
            outcomes.add(None)
        else:
            outcomes |= {codec.encode(document), lossless.encode(document)}
    assert len(outcomes) == 1


def tokens(data):
    """The first byte says how many type bits follow it."""
    cut = 1 + sum(data[:1]) % 8
    type_bits, key = data[1:cut], data[cut:]
    with suppress(MongoError):
        keystring.encode(keystring.decode(key, type_bits or None))
    extra = {"_typeBits": type_bits} if type_bits else {}
    for form in (key, key.hex().upper()):
        with suppress(MongoError):
            parse_token({"_data": form, **extra}).to_document()


class _LoadedDice(values.Dice):
    """Its throws are the input's bytes for as long as they last."""

    def __init__(self, data):
        super().__init__(0)
        self._read = BytesIO(data).read

    def random(self):
        byte = self._read(1)
        return byte[0] / 256 if byte else super().random()

    def getrandbits(self, count):
        taken = self._read((count + 7) // 8)
        return int.from_bytes(taken) % (1 << count) if taken else super().getrandbits(count)


def with_odd_value(dice, spec):
    if type(spec) not in (dict, list) or not spec or dice.chance(0.1):
        return dice.choice(EVERY_VALUE)
    copy = spec.copy()
    place = dice.choice(list(spec) if type(spec) is dict else range(len(spec)))
    copy[place] = with_odd_value(dice, spec[place])
    return copy


@cache
def _node():
    settings = Settings()
    return Node(settings, Topology(settings, settings.port, True), table_of)


async def _run(commands):
    for command in commands:
        body = codec.decode(codec.encode({**command, "maxTimeMS": 1000, "$db": "fuzz"}))
        reply = codec.decode(b"".join(await execute(Operation(_node(), Client(1, ""), body, {}))))
        assert reply.get("code") != codes.InternalError, command
    _node().cursors.kill_where(lambda _: True)


def query(data):
    """A filter, update, projection, expression or pipeline, damaged and run on a few documents."""
    dice = _LoadedDice(data)
    command = cases.random_case(dice).command
    name = next(iter(command))
    for _ in range(dice.randrange(4)):
        field = dice.choice(list(command)[1:])
        command[field] = dice.pick(values.damaged, with_odd_value)(dice, command[field])
    collection = command[name]
    indexes = [{"createIndexes": collection, "indexes": [spec]} for spec in queries.indexes(dice)]
    insert = {"insert": collection, "documents": values.documents(dice, 8)}
    trio.run(_run, [{"dropDatabase": 1}, *indexes[: dice.randrange(3)], insert, command])


def _frame(opcode, content):
    return struct.pack("<4i", 16 + len(content), 1, 0, opcode) + content


def _sample_frames():
    body = codec.encode({"insert": "c", "$db": "d"})
    sequence = b"documents\0" + codec.encode({"a": 1}) * 2
    content = bytes(5) + body + b"\1" + struct.pack("<i", len(sequence) + 4) + sequence
    yield _frame(2013, content) * 2
    yield _frame(2004, bytes(4) + b"admin.$cmd\0" + bytes(8) + body)
    for number in COMPRESSORS.values():
        header = struct.pack("<iiB", 2013, len(content), number)
        yield _frame(2012, header + compress(number, content))


def _sample_token(version, value):
    identifier = identify(version, "insert", {"_id": value})
    token = Token(1 << 62, version, uuid=values.RARE[4], identifier=identifier).to_document()
    type_bits = bytes(token.get("_typeBits", b""))
    return bytes([len(type_bits)]) + type_bits + bytes.fromhex(token["_data"])


# Each target, and valid inputs to start from.
TARGETS = {
    "frames": (frames, [b"\x20" + frame for frame in _sample_frames()]),
    "bson": (bson, [codec.encode({"a": [value], "b": {"c": value}}) for value in EVERY_VALUE]),
    "tokens": (tokens, [_sample_token(n % 3, value) for n, value in enumerate(EVERY_VALUE)]),
    "query": (query, [values.Dice(seed).randbytes(200) for seed in range(50)]),
}
