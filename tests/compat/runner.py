"""Runs cases on a server, and reduces the replies to what must be the same on every run."""

import os
import re
import time
import uuid
from datetime import datetime

from bson import Binary, Int64, ObjectId, Timestamp

from mongoemu_storage.values.types import date_millis
from tests.compat import tables
from tests.compat.notation import show

_GOSSIP = ("$clusterTime", "operationTime", "electionId", "opTime")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# mongod lists these in an order that changes from one process to the next.
_TYPE_LIST = re.compile(r"(?<=expected types '\[)[\w, ]+")
# conda-forge's 7.0 is built with ICU 75.1. MongoDB's own builds, like its 8.x, have 57.1.
_NEWER_ICU = re.compile(r'(^|(?<=version: ")|(?<=version was ))75\.1(?=$|"|\. )')
_RECENT_SECONDS = 120


class Runner:
    def __init__(self, client):
        self.client = client
        self.db = f"compat_{os.urandom(4).hex()}"
        self.loaded = None  # the setup that the database holds, untouched
        self.plain = False  # whether it holds nothing but `c`, without options or indexes
        self.started = time.time()
        self.bindings = {}
        self.cursors = set()  # the ids that have been given out

    def answer(self, case):
        self._load(case)
        self.bindings = {
            session["id"]: Binary(uuid.uuid4().bytes, 4)
            for session in (tables.SESSION, tables.OTHER_SESSION)
        }
        sessions = [{"id": value} for value in self.bindings.values()]
        replies = [self._reply(case, command) for command in case.commands]
        if "<session>" in case.text or "<other session>" in case.text:
            self.client.run({"killSessions": sessions}, "admin")
        if not case.reads_only:
            self.loaded = None
            self.plain &= [next(iter(command)) for command in case.commands] == ["update", "find"]
        return " ; ".join(show(self._mask(case, reply)) for reply in replies)

    def close(self):
        self.client.run({"dropDatabase": 1}, self.db)

    def _prepare(self, command):
        reply = self.client.run(command, self.db)
        assert reply["ok"] and "writeErrors" not in reply, f"set-up failed: {show(reply)}"

    def _load(self, case):
        if case.setup == self.loaded:
            return
        plain = list(case.collections) == ["c"] and not case.indexes and case.drain
        if plain and self.plain:  # mongod empties a collection much faster than it makes one
            self._prepare({"delete": "c", "deletes": [{"q": {}, "limit": 0}]})
        else:
            self._prepare({"dropDatabase": 1})
            for name in case.collections:
                self._prepare({"create": name})
        self.loaded = None
        if case.indexes:
            self._prepare({"createIndexes": "c", "indexes": case.indexes})
        for name, documents in case.collections.items():
            if documents:
                self._prepare({"insert": name, "documents": documents})
        self.loaded, self.plain = case.setup, plain

    def _fill(self, value):
        if type(value) is dict:
            return {name: self._fill(item) for name, item in value.items()}
        if type(value) is list:
            return [self._fill(item) for item in value]
        if type(value) is str:
            return self.bindings.get(value, value.replace(tables.DB, self.db))
        return value

    def _reply(self, case, command):
        reply = self.client.run(self._fill(command), self.db)
        documents = []
        while type(cursor := reply.get("cursor")) is dict and "id" in cursor:
            batch = cursor["firstBatch" if "firstBatch" in cursor else "nextBatch"]
            documents += batch
            if case.unordered:
                batch.sort(key=show)
            if batch and "postBatchResumeToken" in cursor:
                self.bindings[tables.TOKEN] = batch[-1].get("_id")
            if not case.drain:
                if cursor["id"]:
                    self.bindings[tables.CURSOR] = cursor["id"]
                    self.cursors.add(cursor["id"])
                break
            if not cursor["id"]:
                return sorted(documents, key=show) if case.unordered else documents
            db, _, collection = cursor["ns"].partition(".")
            reply = self.client.run({"getMore": cursor["id"], "collection": collection}, db)
        if case.keep and reply["ok"]:
            return {name: reply[name] for name in case.keep if name in reply}
        return {name: value for name, value in reply.items() if name not in _GOSSIP}

    def _mask(self, case, value):
        kind = type(value)
        if kind is dict:
            return {
                name.replace(self.db, tables.DB) if self.db in name else name: (
                    "*" if name in case.ignore else self._mask(case, item)
                )
                for name, item in value.items()
            }
        if kind is list:
            return [self._mask(case, item) for item in value]
        if kind is str:
            text = _UUID.sub("<uuid>", value.replace(self.db, tables.DB))
            text = _NEWER_ICU.sub("57.1", text)
            text = _TYPE_LIST.sub(lambda names: ", ".join(sorted(names[0].split(", "))), text)
            cursor = self.bindings.get(tables.CURSOR)
            return text.replace(str(int(cursor)), tables.CURSOR) if cursor else text
        if kind is Int64 and value in self.cursors:
            return tables.CURSOR
        return f"<new {kind.__name__}>" if _is_fresh(value, case, self.started) else value


def _is_fresh(value, case, started):
    """Whether the server made the value up during this run."""
    kind = type(value)
    if kind is Binary:
        return value.subtype == 4 and value.hex() not in case.setup + case.text
    if kind is ObjectId:
        seconds = int.from_bytes(value.binary[:4])
    elif kind is Timestamp:
        seconds = value.time
    elif kind is datetime:
        seconds = date_millis(value) / 1000
    else:
        return False
    if kind is datetime and value.microsecond == 0 and value.second == 0:
        # A date on a whole minute is a case's own, unless the clock passed it during this run.
        return started - 1 <= seconds <= time.time() + 1
    return abs(seconds - time.time()) < _RECENT_SECONDS
