import pytest
import trio

from mongoemu.server.large_requests import lift_documents
from mongoemu_storage.values import codec
from mongoemu_storage.values.types import RepeatedName
from mongoemu_wire import Request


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
