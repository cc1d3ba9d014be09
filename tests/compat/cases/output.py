"""$out and $merge."""

from tests.compat.tables import DB, SESSION, L, script

ROWS = [{"k": 1, "a": 1}, {"k": 2, "a": 2}, {"k": 3, "a": 3}]
TARGET = {"o": [{"_id": 2, "k": 3, "old": 1, "a": 0}, {"_id": 9, "k": 9}]}


def writing(*stages, before=(), after=(), others=TARGET, **options):
    command = {"aggregate": "c", "pipeline": list(stages), "cursor": {}, **options}
    commands = [*before, command, {"find": "o"}, *after]
    return script(*commands, documents=ROWS, others=others, drain=True)


def refused(stage, **options):
    command = {"aggregate": "c", "pipeline": [stage], "cursor": {}, **options}
    return script(command, documents=ROWS, reads_only=True)


def merge(**options):
    return {"$merge": {"into": "o", **options}}


def index(key, **options):
    return {"createIndexes": "o", "indexes": [{"key": key, "name": "i", **options}]}


TARGETS = [
    None,
    1,
    [],
    "",
    "a$b",
    "a\0b",
    ".a",
    "system.x",
    "system.views",
    {},
    {"db": DB},
    {"coll": "o"},
]
TARGETS += [{"db": db, "coll": "o"} for db in (1, "", "a.b", "a b", "admin", "local", "config")]
TARGETS += [{"db": DB, "coll": 1}, {"db": DB, "coll": ""}, {"db": DB, "coll": "o", "x": 1}]
MERGE_OPTIONS = {
    "into": TARGETS,
    "on": [None, 1, {}, "", "$k", "k", [], [1], ["k", "k"], ["_id", "k"], ["_id"]],
    "whenMatched": [
        None,
        1,
        {},
        "x",
        "pipeline",
        [1],
        [{}],
        [{"$match": {}}],
        [{"$no": 1}],
        [{"$set": {"a": "$$no"}}],
    ],
    "whenNotMatched": [None, 1, "x"],
    "let": [None, 1, {}, {"v": 1}],
    "x": [1],
}
PARSING = [
    *(refused({name: target}) for name in ("$out", "$merge") for target in TARGETS[:12]),
    *(refused({"$out": target}) for target in TARGETS[12:]),
    *(
        refused(merge(**{name: value}))
        for name, values in MERGE_OPTIONS.items()
        for value in values
    ),
    *(
        refused(merge(whenMatched=[], let=let))
        for let in ({"A": 1}, {"new": 1}, {"new": "$$ROOT"}, {"v": "$$no"})
    ),
    *(
        refused(stage, readConcern={"level": level})
        for stage in ({"$out": "o"}, merge())
        for level in ("linearizable", "majority")
    ),
]
MODES = [
    writing(merge(whenMatched=matched, whenNotMatched=unmatched))
    for matched in ("replace", "keepExisting", "merge", "fail", [{"$set": {"new": "$$new"}}])
    for unmatched in ("insert", "discard", "fail")
]
UNIQUE = [index({"k": 1}, unique=True)]
VALIDATED = [{"create": "o", "validator": {"a": {"$lt": 3}}}]
CASELESS = [
    {"create": "o", "collation": {"locale": "en", "strength": 2}},
    {"insert": "o", "documents": [{"_id": "x"}]},
]
NO_ID = {"$unset": "_id"}
ON = [
    *(
        writing(*first, merge(on="k", whenMatched=mode), before=UNIQUE)
        for mode in ("replace", "keepExisting", "merge", "fail", [{"$set": {"b": 1}}])
        for first in ([], [NO_ID], [{"$set": {"_id": {"$add": ["$_id", 10]}}}])
    ),
    *(
        writing({"$set": {"k": k}}, merge(on="k"), before=UNIQUE)
        for k in (None, [1], "$no", {"x": 1})
    ),
    writing(
        {"$set": {"k": [{"x": 1}]}},
        merge(on="k.x"),
        before=[index({"k.x": 1}, unique=True, sparse=True)],
    ),
    *(
        writing(NO_ID, merge(on="k"), before=[index({"k": 1}, **options)])
        for options in (
            {},
            {"unique": True, "sparse": True},
            {"unique": True, "partialFilterExpression": {"k": 1}},
            {"unique": True, "collation": {"locale": "fr"}},
            {"unique": True, "hidden": True},
        )
    ),
    *(writing({"$set": {"_id": value}}, merge()) for value in (None, [1], 1)),
    writing(NO_ID, merge()),
    *(
        writing({"$limit": 1}, {"$set": {"_id": "X"}}, merge(**on), before=CASELESS, others=None)
        for on in ({}, {"on": "_id"})
    ),
    writing({"$project": {"_id": 0, "a": 1}}, {"$set": {"_id": "$a"}}, merge(), others=None),
    writing(merge(whenMatched=[{"$set": {"b": "$$v", "c": "$$new.a"}}], let={"v": "$k"})),
    writing(merge(whenMatched=[{"$set": {"b": "$$v", "w": "$$w"}}], let={"v": "$k"}), let={"w": 1}),
    writing(merge(whenMatched=[{"$set": {"_id": 77}}])),
    writing(merge(whenMatched=[{"$set": {"x": {"$divide": [1, "$a"]}}}])),
    writing({"$replaceWith": {"z": 1, "_id": "$_id", "b": {"x": 1}}}, merge()),
    writing({"$replaceWith": {"$literal": {"_id": 2, "a.b": 1}}}, merge()),
    writing({"$replaceWith": {"$literal": {"_id": 2, "$a": 1}}}, merge()),
    writing(
        {"$match": {"a": 0}}, merge(), others=None, after=[{"listCollections": 1, "nameOnly": True}]
    ),
    writing(
        merge(whenNotMatched="discard"),
        others=None,
        after=[{"listCollections": 1, "nameOnly": True}],
    ),
]
BOTH = [
    case
    for stage in ({"$out": "o"}, merge())
    for case in (
        writing(stage, before=VALIDATED, others=None),
        writing(stage, before=VALIDATED, others=None, bypassDocumentValidation=True),
        writing(stage, before=[{"create": "o", "viewOn": "c"}], others=None),
        writing(stage, before=[{"create": "o", "capped": True, "size": 4096}], others=None),
        writing({"$set": {"k": 1}}, stage, before=UNIQUE),
        writing({"$set": {"_id": 1}}, stage),
        writing({"$set": {"_id": [1]}}, stage),
        writing({"$set": {"x": {"$divide": [1, {"$subtract": ["$a", 3]}]}}}, stage),
        writing({"$match": {"a": 0}}, stage, before=UNIQUE, after=[{"listIndexes": "o"}]),
        writing(stage, cursor={"batchSize": 0}),
        writing(
            stage,
            lsid=SESSION,
            txnNumber=L(1),
            startTransaction=True,
            autocommit=False,
        ),
    )
]
CASES = PARSING + MODES + ON + BOTH
CASES += [
    writing(
        {"$replaceWith": {"$literal": {"z": 1, "_id": key, **fields}}},
        {"$merge": {"into": "o", "whenMatched": mode}},
    )
    for mode in ("merge", "keepExisting")
    for key in (2, L(2), 5)
    for fields in (
        {"k": 3, "B": 1, "_a": 1},
        {"k": 3.0, "a": {"$x": 1}},
        {"10": 1, "9": 1, "x.y": 1},
    )
]
CASES += [
    writing(
        {"$unionWith": "o"},
        {"$unset": "_id"},
        {"$set": {"_id": "$k"}},
        *last,
        readConcern={"level": "snapshot"},
    )
    for last in ([{"$limit": 3}, {"$out": "o"}], [{"$merge": "o"}])
]
