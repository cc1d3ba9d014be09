import pytest
import trio
from bson import Binary, Int64, Timestamp

from mongoemu.server.envelopes import CommandDecoder, lift_documents
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import RepeatedName
from mongoemu_wire import Request

LSID = {"id": Binary(bytes(16), 4)}


def envelopes(n):
    gossip = {"clusterTime": Timestamp(n, n + 1), "signature": {"keyId": Int64(0)}}
    yield {"lsid": LSID, "$db": "a"}
    yield {"lsid": LSID, "txnNumber": Int64(n), "$clusterTime": gossip, "$db": "a"}
    yield {"lsid": LSID, "$clusterTime": gossip, "txnNumber": Int64(n), "$db": f"db{n}"}
    yield {"lsid": LSID, "comment": {"txnNumber": Int64(n), "clusterTime": Timestamp(n, 1)}}
    yield {"lsid": LSID, "comment": {"txnNumber": Int64(n)}, "txnNumber": Int64(7)}
    yield {"filter": {"lsid": LSID, "txnNumber": Int64(n)}, "$db": "a"}
    yield {"a\x03lsid": None, "text": "\x03lsid\0"}
    yield {"lsid": LSID, RepeatedName("find"): n}


def test_commands_decode_as_they_would_whole():
    decoder = CommandDecoder()
    for n in (1, 1, 2, 3):
        for envelope in envelopes(n):
            body = codec.encode({"find": "c", **envelope})
            assert codec.encode(decoder.decode(body)) == body


def test_a_damaged_envelope_is_refused():
    body = codec.encode({"find": "c", "lsid": LSID})
    with pytest.raises(MongoError):
        CommandDecoder().decode(body[:-1] + b"\1")


def test_an_inserts_documents_become_a_sequence():
    documents = [{"a": n, "_id": n} for n in range(12)]
    request = Request(1, 0, codec.encode({"insert": "c", "documents": documents, "$db": "a"}), {})
    trio.run(lift_documents, request)
    assert codec.decode(request.body) == {"insert": "c", "$db": "a"}
    assert request.sequences == {"documents": list(map(codec.encode, documents))}


@pytest.mark.parametrize(
    "body",
    [
        codec.encode({"insert": "c", "documents": [{}, 1]}),
        codec.encode({"insert": "c", "documents": [{}, []]}),
        codec.encode({"insert": "c", "documents": []}),
        codec.encode({"insert": "c", "comment": {"documents": [{}]}}),
        codec.encode({"insert": "c", "documents": [{}], RepeatedName("documents"): [{}]}),
        codec.encode({"find": "c", "documents": [{}]}),
        codec.encode({"insert": "c", "documents": [{}]}).replace(b"\x05\0\0\0", b"\xff" * 4),
    ],
)
def test_other_bodies_stay_whole(body):
    request = Request(1, 0, body, {})
    trio.run(lift_documents, request)
    assert (request.body, request.sequences) == (body, {})
