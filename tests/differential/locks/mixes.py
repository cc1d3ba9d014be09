"""A mix is a list of steps such as `T1 insert a` or `- drop b`, drawn from a seed."""

import random

PLAIN = "-"  # in place of a transaction's name
_TRANSACTIONS = ("T1", "T2", "T3")
_STEPS = 12
_COLLECTIONS = "aabben"  # a and b have documents, e is empty, and n does not exist
_READS = ("find", "hinted", "lookup")
_WRITES = ("insert", "insert", "update", "miss", "delete", "findAndModify")
_CATALOG_CHANGES = (
    *("create", "drop", "createIndexes") * 2,
    *("dropIndexes", "collMod", "rename", "out", "dropDatabase"),
)


def set_up():
    yield {"create": "e"}
    for name in "ab":
        yield {"createIndexes": name, "indexes": [{"key": {"old": 1}, "name": "old"}]}
        yield {"insert": name, "documents": [{"_id": name}]}


def command(action, name, db, number):
    """What step `number` sends."""
    other = "b" if name == "a" else "a"
    own, change = {"_id": name}, {"$inc": {"n": 1}}
    lookup = {"$lookup": {"from": other, "pipeline": [], "as": "joined"}}
    return {
        "find": {"find": name},
        "hinted": {"find": name, "hint": "new"},
        "lookup": {"aggregate": name, "pipeline": [lookup], "cursor": {}},
        "insert": {"insert": name, "documents": [{"_id": number}]},
        "update": {"update": name, "updates": [{"q": own, "u": change, "upsert": True}]},
        "miss": {"update": name, "updates": [{"q": {"_id": None}, "u": change}]},
        "delete": {"delete": name, "deletes": [{"q": own, "limit": 1}]},
        "findAndModify": {"findAndModify": name, "query": own, "update": change},
        "create": {"create": name},
        "drop": {"drop": name},
        "createIndexes": {"createIndexes": name, "indexes": [{"key": {"new": 1}, "name": "new"}]},
        "dropIndexes": {"dropIndexes": name, "index": "old"},
        "collMod": {"collMod": name, "validator": {"step": {"$ne": number}}},
        "rename": {
            "renameCollection": f"{db}.{other}",
            "to": f"{db}.{name}",
            "dropTarget": True,
            "$db": "admin",
        },
        "out": {"aggregate": other, "pipeline": [{"$out": name}], "cursor": {}},
        "dropDatabase": {"dropDatabase": 1},
        "commit": {"commitTransaction": 1, "$db": "admin"},
        "abort": {"abortTransaction": 1, "$db": "admin"},
    }[action]


def mixes(seed, count):
    chance = random.Random(seed)
    return [list(_steps(chance)) for _ in range(count)]


def _steps(chance):
    started = []
    for _ in range(_STEPS):
        kind, name = chance.random(), chance.choice(_COLLECTIONS)
        if kind < 0.5 or not started:
            who = chance.choice(_TRANSACTIONS)
            started += [who] * (who not in started)
            yield f"{who} {chance.choice((*_READS, *_WRITES, 'create'))} {name}"
        elif kind < 0.6:
            who = started.pop(chance.randrange(len(started)))
            yield f"{who} {chance.choice(('commit', 'commit', 'abort'))} ."
        else:
            actions = _CATALOG_CHANGES if kind < 0.85 else (*_READS, *_WRITES)
            yield f"{PLAIN} {chance.choice(actions)} {name}"
    yield from (f"{who} commit ." for who in started)
    yield from (f"{PLAIN} find {name}" for name in "aben")
