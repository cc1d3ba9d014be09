"""Reads script_values.txt: expressions, each followed by `= VALUE` or `! MESSAGE`.

VALUE is what mongosh 2.12 stores, which `make interop` checks. MESSAGE stops the built-in runner.
"""

from pathlib import Path

import pymongo
from bson import json_util

_LINES = Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()
_CASES = [(code, *outcome.split(None, 1)) for code, outcome in zip(_LINES[::2], _LINES[1::2])]
STORED = {code: value for code, kind, value in _CASES if kind == "="}
STOPPED = {code: message for code, kind, message in _CASES if kind == "!"}


def script_of(expressions):
    inserts = (f"db.out.insertOne({{v: {code}}});" for code in expressions)
    return 'const ID = ObjectId("65a1b2c3d4e5f60718293a4b");\n' + "\n".join(inserts)


def stored_values(uri):
    """In the order of their ids, which must therefore rise."""
    with pymongo.MongoClient(uri, datetime_conversion="DATETIME_MS") as client:
        values = [document["v"] for document in client.test.out.find().sort("_id")]
    exact = json_util.CANONICAL_JSON_OPTIONS
    return dict(zip(STORED, (json_util.dumps(value, json_options=exact) for value in values)))
