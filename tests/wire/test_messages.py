import contextlib
import struct

import bson
import google_crc32c
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mongoemu_wire import COMPRESSORS, FrameReader, ProtocolError, encode_reply, parse_request
from mongoemu_wire.compression import compress

BODY = bson.encode({"insert": "c", "$db": "test"})
DOCUMENTS = [bson.encode({"_id": n}) for n in range(3)]


def frame(content, opcode=2013):
    return struct.pack("<4i", 16 + len(content), 7, 0, opcode) + content


def message(*sections, flags=0):
    return frame(struct.pack("<I", flags) + b"".join(sections))


def sequence(name, documents):
    content = name + b"\0" + b"".join(documents)
    return b"\1" + struct.pack("<i", len(content) + 4) + content


def compressed(plain, compressor, size=None):
    start = struct.pack("<iiB", 2013, len(plain) - 16 if size is None else size, compressor)
    return frame(start + compress(compressor, plain[16:]), 2012)


WHOLE = message(sequence(b"documents", DOCUMENTS), b"\0" + BODY)


@pytest.mark.parametrize("size", [1, 3, 50, len(WHOLE) + 2, 10_000])
def test_frames_are_found_however_reads_cut_them(size):
    stream, reader = WHOLE * 3, FrameReader()
    reads = [stream[start : start + size] for start in range(0, len(stream), size)]
    assert [found for data in reads for found in reader.feed(data)] == [WHOLE] * 3


@pytest.mark.parametrize("length", [-1, 0, 15, 48_000_001])
def test_a_length_out_of_range_is_refused_at_once(length):
    with pytest.raises(ProtocolError):
        FrameReader().feed(struct.pack("<i", length))


def test_sections_come_in_any_order():
    request = parse_request(WHOLE)
    assert (request.id, request.body, request.sequences) == (7, BODY, {"documents": DOCUMENTS})


def test_a_checksum_is_verified():
    start = message(b"\0" + BODY, bytes(4), flags=1)[:-4]
    assert parse_request(start + struct.pack("<I", google_crc32c.value(start))).body == BODY
    with pytest.raises(ProtocolError, match="checksum"):
        parse_request(start + bytes(4))


@pytest.mark.parametrize("compressor", COMPRESSORS.values())
def test_a_compressed_request_gets_a_compressed_reply(compressor):
    request = parse_request(compressed(WHOLE, compressor))
    assert request.sequences == {"documents": DOCUMENTS}
    reply = parse_request(encode_reply(request, 1, DOCUMENTS[:1]))
    assert (reply.compressor, reply.body) == (compressor, DOCUMENTS[0])


@pytest.mark.parametrize("compressor", COMPRESSORS.values())
@pytest.mark.parametrize("size", [-1, 10, 1000, 48_000_000])
def test_a_wrong_decompressed_size_is_refused(compressor, size):
    with pytest.raises(ProtocolError):
        parse_request(compressed(WHOLE, compressor, size))


@pytest.mark.parametrize(
    "bad",
    [
        message(),
        message(b"\0" + BODY, b"\0" + BODY),
        message(b"\2" + BODY),
        message(b"\0" + BODY, flags=4),
        message(b"\0" + BODY[:-1]),
        message(b"\0" + BODY, sequence(b"a", []), sequence(b"a", [])),
        message(b"\0" + BODY, sequence(b"a", [DOCUMENTS[0][:-1]])),
        frame(bytes(40), 2002),
    ],
)
def test_a_malformed_message_is_refused(bad):
    with pytest.raises(ProtocolError):
        parse_request(bad)


@settings(derandomize=True, database=None, deadline=None)
@given(st.sampled_from([WHOLE, *(compressed(WHOLE, c) for c in range(4))]), st.data())
def test_damage_gives_a_protocol_error_or_a_request(whole, data):
    damaged = bytearray(whole)
    for place in data.draw(st.lists(st.integers(4, len(whole) - 1), max_size=3)):
        damaged[place] = data.draw(st.integers(0, 255))
    with contextlib.suppress(ProtocolError):
        assert len(parse_request(bytes(damaged)).body) >= 5


def test_a_long_sequence_is_left_for_the_caller_to_split():
    documents = DOCUMENTS * 20_000
    request = parse_request(message(sequence(b"documents", documents), b"\0" + BODY))
    assert [raw for part in request.unsplit["documents"] for raw in part] == documents
