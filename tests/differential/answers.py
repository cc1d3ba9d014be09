"""A server's answer to a case, with only what MongoDB leaves open taken out of it."""

from typing import NamedTuple

from bson import ObjectId

from mongoemu_storage.values.order import order_key
from tests.compat.notation import show
from tests.differential.pipelines import COLLECTION
from tests.differential.values import RARE

DB = "differential"
PLAIN, INDEXED = "plain", "indexed"


class Answer(NamedTuple):
    results: str
    code: int = 0
    message: str = ""


class Subject:
    """A server with a round's documents in two collections, one of them indexed."""

    def __init__(self, client, round):
        self.client = client
        self.documents = round.documents
        self._run({"dropDatabase": 1})
        for name in (PLAIN, INDEXED):
            self._run({"insert": name, "documents": round.documents})
        for name in (INDEXED, f"{INDEXED}_writes"):
            for index in round.indexes:  # one that these documents do not fit is left out
                self._run({"createIndexes": name, "indexes": [index]})

    def answer(self, case, collection, **options):
        if case.documents is not None:
            return self._write(case, f"{collection}_writes", options)
        reply = self._run(_aimed(case.command, collection) | options)
        if not reply["ok"]:
            return _failure(reply)
        if "values" in reply:
            values = reply["values"]
            return Answer(show(values if collection == PLAIN else _ranks(values)))
        cursor = reply["cursor"]
        results = cursor["firstBatch"]
        while cursor["id"]:
            reply = self._run({"getMore": cursor["id"], "collection": collection})
            if not reply["ok"]:
                return _failure(reply)
            cursor = reply["cursor"]
            results += cursor["nextBatch"]
        shown = list(map(show, results))
        return Answer("\n".join(shown if case.ordered else sorted(shown)))

    def answers_alone(self, case):
        """For each of the round's documents, the answer when the collection holds only that."""
        for document in self.documents:
            self._fill("alone", [document])
            yield self.answer(case, "alone")

    def _fill(self, collection, documents):
        self._run({"delete": collection, "deletes": [{"q": {}, "limit": 0}]})
        self._run({"insert": collection, "documents": documents})

    def _write(self, case, collection, options):
        self._fill(collection, case.documents)
        (statement,) = case.command["updates"]
        reply = self._run({"update": collection, "updates": [statement | options]})
        if not reply["ok"]:
            return _failure(reply)
        stored = self._run({"find": collection})["cursor"]["firstBatch"]
        if "upserted" in reply:
            stored[-1] = _upserted(stored[-1], statement["q"])
        results = "\n".join(
            [f"{reply['n']} matched, {reply['nModified']} changed", *map(show, stored)]
        )
        return (
            _failure(reply["writeErrors"][0], results)
            if "writeErrors" in reply
            else Answer(results)
        )

    def _run(self, command):
        return self.client.run(command, DB)


def _aimed(spec, collection):
    if type(spec) is dict:
        return {name: _aimed(item, collection) for name, item in spec.items()}
    if type(spec) is list:
        return [_aimed(item, collection) for item in spec]
    return collection if type(spec) is str and spec == COLLECTION else spec


def _failure(error, results=""):
    return Answer(results, error["code"], error["errmsg"])


def _ranks(values):
    """Of equal values, an index gives whichever it meets first, so only their ranks count."""
    return [order_key(value)[0] for value in values]


def _upserted(document, filter):
    if type(document["_id"]) is ObjectId and document["_id"] not in RARE:
        document = document | {"_id": "new"}
    return (
        _by_name(document) if len(filter) > 1 or "$and" in filter or "$or" in filter else document
    )


def _by_name(value):
    if type(value) is not dict:
        return value
    return {name: _by_name(value[name]) for name in sorted(value)}
