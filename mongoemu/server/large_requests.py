"""Checks the size of a large request, and takes its documents apart without holding others up."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import trio

from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError, too_large
from mongoemu_wire import Request

LARGE_BODY_BYTES = 16 * 1024

_LARGEST_BODY = codec.MAX_DOCUMENT_BYTES + 32 * 1024
_SPLIT_AT_ONCE = 4096
_INSERT = b"\x02insert\0"
_DOCUMENTS = b"\x04documents\0"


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
