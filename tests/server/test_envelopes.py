import pytest
from bson import Binary, Int64, Timestamp

from mongoemu.server.envelopes import CommandDecoder
from mongoemu_storage import codec
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import RepeatedName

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
