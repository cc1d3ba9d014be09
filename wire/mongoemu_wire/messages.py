"""Requests from frames, and frames from replies. Documents stay bytes here."""

import struct
from collections.abc import Iterator

from mongoemu_wire.compression import compress, decompress
from mongoemu_wire.frames import HEADER_BYTES, MAX_MESSAGE_BYTES, ProtocolError

OP_REPLY = 1
OP_QUERY = 2004
OP_COMPRESSED = 2012
OP_MSG = 2013

_CHECKSUM_PRESENT = 1
_MORE_TO_COME = 2
_EXHAUST_ALLOWED = 1 << 16
_UNKNOWN_REQUIRED_FLAGS = 0xFFFF & ~(_CHECKSUM_PRESENT | _MORE_TO_COME)
_EMPTY_DOCUMENT_BYTES = 5
_LONG_SEQUENCE_BYTES = 256 * 1024
_MOST_DOCUMENTS = 500_000  # well past any command's own limit, which has a better message
_MOST_SEQUENCES = 100

_HEADER = struct.Struct("<iiii")
_MSG_START = struct.Struct("<iiiiIB")
_REPLY_START = struct.Struct("<iiiiiqii")
_COMPRESSED_START = struct.Struct("<iiiiiiB")
_read_start = struct.Struct("<iiiiI").unpack_from
_read_length = struct.Struct("<i").unpack_from


class Request:
    """`legacy_namespace` is set for an OP_QUERY, which is answered with an OP_REPLY.

    A long sequence is empty at first: the caller fills it from `unsplit`, at its own pace.
    """

    __slots__ = ("body", "compressor", "flags", "id", "legacy_namespace", "sequences", "unsplit")

    def __init__(self, id: int, flags: int, body: bytes, sequences: dict[str, list[bytes]]) -> None:
        self.id = id
        self.flags = flags
        self.body = body
        self.sequences = sequences
        self.unsplit: dict[str, Iterator[list[bytes]]] = {}
        self.legacy_namespace: str | None = None
        self.compressor: int | None = None

    @property
    def wants_reply(self) -> bool:
        return not self.flags & _MORE_TO_COME

    @property
    def exhaust_allowed(self) -> bool:
        return bool(self.flags & _EXHAUST_ALLOWED)


def parse_request(frame: bytes) -> Request:
    try:
        _, request_id, _, opcode, flags = _read_start(frame)
        if opcode == OP_MSG:
            return _parse_msg(frame, request_id, flags)
        if opcode == OP_QUERY:
            return _parse_query(frame, request_id)
        if opcode == OP_COMPRESSED:
            return _parse_compressed(frame)
    except (struct.error, ValueError) as error:
        raise ProtocolError(f"the message is cut short or garbled: {error}") from None
    raise ProtocolError(f"unsupported opcode {opcode}")


def _parse_msg(frame: bytes, request_id: int, flags: int) -> Request:
    if flags & _UNKNOWN_REQUIRED_FLAGS:
        raise ProtocolError(f"unknown required flags in {flags:#x}")
    end = _verify_checksum(frame) if flags & _CHECKSUM_PRESENT else len(frame)
    position = HEADER_BYTES + 4
    sequences: dict[str, list[bytes]] = {}
    request = Request(request_id, flags, b"", sequences)
    while position < end:
        kind, start = frame[position], position + 1
        position = start + _read_length(frame, start)[0]
        if not start + _EMPTY_DOCUMENT_BYTES <= position <= end:
            raise ProtocolError("a section does not fit its message")
        if kind == 0 and not request.body:
            request.body = frame[start:position]
        elif kind == 1 and len(sequences) < _MOST_SEQUENCES:
            name_end = frame.index(0, start + 4, position)
            name = frame[start + 4 : name_end].decode()
            if name in sequences:
                raise ProtocolError("two document sequences have the same name")
            if position - start > _LONG_SEQUENCE_BYTES:
                sequences[name], request.unsplit[name] = [], _parts(frame, name_end + 1, position)
            else:
                sequences[name] = _documents(frame, name_end + 1, position, position)
        else:
            raise ProtocolError(f"unexpected section of kind {kind}")
    if not request.body:
        raise ProtocolError("the message has no body")
    return request


def _documents(frame: bytes, position: int, stop: int, end: int) -> list[bytes]:
    """The documents that start before `stop`, in a sequence that lasts until `end`."""
    documents = []
    while position < stop:
        size = _read_length(frame, position)[0]
        if size < _EMPTY_DOCUMENT_BYTES:
            break
        documents.append(frame[position : (position := position + size)])
    if not stop <= position <= end:
        raise ProtocolError("a document does not fit its sequence")
    return documents


def _parts(frame: bytes, position: int, end: int) -> Iterator[list[bytes]]:
    count = 0
    while position < end:
        try:
            part = _documents(frame, position, min(position + _LONG_SEQUENCE_BYTES, end), end)
        except struct.error:
            raise ProtocolError("a document's length is cut short") from None
        position += sum(map(len, part))
        if (count := count + len(part)) > _MOST_DOCUMENTS:
            raise ProtocolError("a sequence has too many documents")
        yield part


def _verify_checksum(frame: bytes) -> int:
    import google_crc32c

    if google_crc32c.value(frame[:-4]) != int.from_bytes(frame[-4:], "little"):
        raise ProtocolError("the checksum does not match")
    return len(frame) - 4


def _parse_query(frame: bytes, request_id: int) -> Request:
    name_end = frame.index(0, HEADER_BYTES + 4)
    start = name_end + 1 + 8  # past numberToSkip and numberToReturn
    (body,) = _documents(frame, start, start + 1, len(frame))
    request = Request(request_id, 0, body, {})
    request.legacy_namespace = frame[HEADER_BYTES + 4 : name_end].decode()
    return request


def _parse_compressed(frame: bytes) -> Request:
    _, request_id, response_to, _, opcode, size, compressor = _COMPRESSED_START.unpack_from(frame)
    if opcode == OP_COMPRESSED or not 0 <= size <= MAX_MESSAGE_BYTES - HEADER_BYTES:
        raise ProtocolError("a compressed message is nested or too large")
    content = decompress(compressor, frame[_COMPRESSED_START.size :], size)
    header = _HEADER.pack(size + HEADER_BYTES, request_id, response_to, opcode)
    request = parse_request(header + content)
    request.compressor = compressor
    return request


def encode_reply(
    request: Request, reply_id: int, body: list[bytes], more_to_come: bool = False
) -> bytes:
    """The frame that answers a request in its own form, compressed if the request was.

    The body comes in pieces, so that it is copied only once.
    """
    size = sum(map(len, body))
    if request.legacy_namespace is None:
        opcode, size = OP_MSG, _MSG_START.size + size
        flags = _MORE_TO_COME if more_to_come else 0
        start = _MSG_START.pack(size, reply_id, request.id, opcode, flags, 0)
    else:
        opcode, size = OP_REPLY, _REPLY_START.size + size
        await_capable = 8
        start = _REPLY_START.pack(size, reply_id, request.id, opcode, await_capable, 0, 0, 1)
    frame = b"".join([start, *body])
    if request.compressor is None:
        return frame
    content = compress(request.compressor, frame[HEADER_BYTES:])
    header = (_COMPRESSED_START.size + len(content), reply_id, request.id, OP_COMPRESSED)
    return (
        _COMPRESSED_START.pack(*header, opcode, size - HEADER_BYTES, request.compressor) + content
    )
