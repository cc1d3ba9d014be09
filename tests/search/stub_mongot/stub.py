"""A mongot for one fixed collection. mongoemu's engine finds its hits; mongod does all the rest."""

import socketserver
import struct
from contextlib import contextmanager
from threading import Thread

from bson import Int64

from mongoemu.search.definitions.definition import read_definition
from mongoemu.search.index.contents import Contents
from mongoemu.search.reader import Reader
from mongoemu.search.requests import SearchRequest, VectorRequest
from mongoemu.search.syntax import Spec
from mongoemu_storage.records import Record
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError
from tests.search.stub_mongot.cases import DOCUMENTS, INDEXES

_OP_QUERY = 2004
_HELLO = {"ismaster": True, "isWritablePrimary": True, "minWireVersion": 0, "maxWireVersion": 99}
_META = ("searchHighlights", "searchSequenceToken")


def _reader(name):
    (index,) = [each for each in INDEXES if each["name"] == name]
    contents = Contents(read_definition(index["type"], Spec(index["definition"])))
    for number, document in enumerate(DOCUMENTS):
        contents.put(number, Record(number, b"", document))
    return Reader(name, contents, None, len)


def _cursor(documents):
    return {"cursor": {"id": Int64(0), "ns": "test.c", "nextBatch": documents}}


def _hits(answer):
    return [
        ({"storedSource": hit.stored} if hit.stored else {"_id": DOCUMENTS[hit.record_id]["_id"]})
        | {f"${name}": value for name, value in hit.metadata.items()}
        for batch in answer.batches
        for hit in batch
    ]


def _answer(command):
    if "manageSearchIndex" in command:
        if "createSearchIndexes" in command["userCommand"]:
            return {"indexesCreated": []}
        return {"cursor": {"id": Int64(0), "ns": "test.c", "firstBatch": []}}
    if "search" in command:
        request = SearchRequest(command["query"])
        wants_token = command.get("cursorOptions", {}).get("requiresSearchSequenceToken")
        answer = request.answer(_reader(request.index), _META[: 1 + bool(wants_token)])
        reply = _cursor(_hits(answer)) | {"vars": {"SEARCH_META": answer.meta}}
    elif "vectorSearch" in command:
        request = VectorRequest(command)
        reply = _cursor(_hits(request.answer(_reader(request.index))))
    else:
        return _HELLO
    return {"explain": {}} if "explain" in command else reply


class _Connection(socketserver.StreamRequestHandler):
    def handle(self):
        while header := self.rfile.read(16):
            size, number, _, kind = struct.unpack("<4i", header)
            body = self.rfile.read(size - 16)
            if kind == _OP_QUERY:
                kind, reply = 1, struct.pack("<iqii", 0, 0, 0, 1) + codec.encode(_HELLO | {"ok": 1})
            else:
                command = codec.decode(body[5 : 5 + int.from_bytes(body[5:9], "little")])
                try:
                    reply = bytes(5) + codec.encode(_answer(command) | {"ok": 1.0})
                except MongoError as error:
                    reply = bytes(5) + codec.encode({"ok": 0.0, "errmsg": error.message})
            self.wfile.write(struct.pack("<4i", 16 + len(reply), 1, number, kind) + reply)


@contextmanager
def running_stub():
    """Gives its address, on loopback."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Connection) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
