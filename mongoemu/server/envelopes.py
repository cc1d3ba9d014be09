"""Decodes commands, remembering the fields that a driver repeats at the end of each.

From `lsid` on they differ only in `txnNumber` and the cluster time, yet are most of the work.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import trio
from bson import Int64
from bson.timestamp import Timestamp

from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError, too_large
from mongoemu_storage.values.types import Document
from mongoemu_wire import Request

LARGE_BODY_BYTES = 16 * 1024

_LARGEST_BODY = codec.MAX_DOCUMENT_BYTES + 32 * 1024
_SPLIT_AT_ONCE = 4096
_INSERT = b"\x02insert\0"
_DOCUMENTS = b"\x04documents\0"
_START = b"\x03lsid\0"
_NUMBER = b"\x12txnNumber\0"
_TIME = b"\x11clusterTime\0"
_LONGEST = 400
_MOST_REMEMBERED = 64
_read_number = struct.Struct("<q").unpack_from
_read_time = struct.Struct("<II").unpack_from


class _Envelope(NamedTuple):
    fields: Document
    number_at: int  # offsets of `txnNumber` and the cluster time; 0 if absent
    time_at: int


def check_sizes(request: Request) -> None:
    if len(request.body) > _LARGEST_BODY:
        raise too_large(len(request.body), _LARGEST_BODY)
    for raws in request.sequences.values():
        if (size := max(map(len, raws), default=0)) > codec.MAX_INTERNAL_BYTES:
            raise too_large(size, codec.MAX_INTERNAL_BYTES)


async def split_sequences(request: Request) -> None:
    for name, parts in request.unsplit.items():
        for part in parts:
            request.sequences[name] += part
            await trio.lowlevel.checkpoint()


async def _paced_list(documents: Iterator[bytes]) -> list[bytes]:
    taken: list[bytes] = []
    while part := list(islice(documents, _SPLIT_AT_ONCE)):
        taken += part
        if len(part) == _SPLIT_AT_ONCE:
            await trio.lowlevel.checkpoint()
    return taken


async def lift_documents(request: Request) -> None:
    """Move an insert's documents from its body, where some drivers put them, into a sequence.

    There they keep their bytes, and are decoded a part at a time.
    """
    body = request.body
    name_at = body.find(_DOCUMENTS, 0, LARGE_BODY_BYTES)
    if name_at < 0 or not body.startswith(_INSERT, 4) or request.sequences:
        return
    start = name_at + len(_DOCUMENTS)
    end = start + int.from_bytes(body[start : start + 4], "little")
    if end >= len(body) or body[-1]:
        return
    rest = codec.enclose(body[4:name_at] + body[end:-1])
    with suppress(MongoError, ValueError):
        codec.decode(codec.enclose(body[4:name_at]))  # fails unless the field is a top-level one
        raws = await _paced_list(codec.split_array(body, start, end))
        if raws and "documents" not in codec.decode(rest):
            request.body, request.sequences = rest, {"documents": raws}


class CommandDecoder:
    """Decodes the commands of one connection."""

    __slots__ = ("_by_shape", "_fields", "_last", "_last_head", "_own_fields")

    def __init__(self) -> None:
        self._by_shape: dict[bytes, _Envelope] = {}
        self._last = self._last_head = b""
        # Cached too: with statements in a sequence, writes repeat them.
        self._own_fields: Document = {}
        self._fields: Document = {}

    def decode(self, body: bytes) -> Document:
        cut = body.rfind(_START, -_LONGEST)
        if cut > 4 and int.from_bytes(body[:4], "little") == len(body):
            try:
                if (head := body[4:cut]) == self._last_head:
                    command = self._own_fields
                else:  # this fails unless the cut lies between two top-level fields
                    command = codec.decode(codec.enclose(head))
                    if cut < _LONGEST:
                        self._own_fields, self._last_head = command, head
                if (tail := body[cut:]) != self._last:
                    self._fields, self._last = self._decode_envelope(tail), tail
            except MongoError:
                pass
            else:
                whole = command | self._fields
                if len(whole) == len(command) + len(self._fields):
                    return whole
        return codec.decode(body)

    def _decode_envelope(self, tail: bytes) -> Document:
        start, number_name, rest = tail.partition(_NUMBER)
        start, time_name, rest = (start + number_name + rest[8:]).partition(_TIME)
        shape = start + time_name + rest[8:]
        known = self._by_shape.get(shape)
        if known is None:
            return self._learn(shape, tail)
        fields = known.fields.copy()
        if known.number_at:
            fields["txnNumber"] = Int64(_read_number(tail, known.number_at)[0])
        if known.time_at:
            increment, seconds = _read_time(tail, known.time_at)
            time = Timestamp(seconds, increment)
            fields["$clusterTime"] = {**fields["$clusterTime"], "clusterTime": time}
        return fields

    def _learn(self, shape: bytes, tail: bytes) -> Document:
        fields = codec.decode((len(tail) + 4).to_bytes(4, "little") + tail)
        gossip = fields.get("$clusterTime")
        has_time = type(gossip) is dict and type(gossip.get("clusterTime")) is Timestamp
        has_number = type(fields.get("txnNumber")) is Int64
        # Each name must stand for that one field, and not be part of some other value.
        if tail.count(_NUMBER) == has_number and tail.count(_TIME) == has_time:
            if len(self._by_shape) == _MOST_REMEMBERED:
                self._by_shape.clear()
            number_at = tail.find(_NUMBER) + len(_NUMBER) if has_number else 0
            time_at = tail.find(_TIME) + len(_TIME) if has_time else 0
            self._by_shape[shape] = _Envelope(fields, number_at, time_at)
        return fields
