"""The write commands: batches, their errors, upserts, `findAndModify` and `bulkWrite`."""

from bson import Regex, Timestamp

from mongoemu_storage.values.types import UNDEFINED
from tests.compat.tables import CURSOR, DB, L, script

ROWS = [{"a": 1, "p": [1, 2]}, {"a": "x"}, {"a": 3}]
FIND = {"find": "c"}
UNIQUE = [{"key": {"a": 1}, "unique": True}]
INC = {"$inc": {"a": 1}}
DIVIDE = {"$divide": [1, {"$subtract": ["$_id", 2]}]}


def nested(depth, innermost):
    return innermost if depth == 0 else {"n": nested(depth - 1, innermost)}


def on_rows(*commands, **how):
    return script(*commands, FIND, documents=ROWS, indexes=UNIQUE, **how)


INSERTS = [
    [],
    [{"_id": 4, "a": 4}, {"_id": 1, "a": 5}, {"_id": 6, "a": 1}, {"_id": 7, "a": 7}],
    *([{"_id": key}, {"_id": 9, "a": 9}] for key in ([1], Regex("a"), UNDEFINED, None, 1.0)),
    *([{"_id": key}] for key in ({"$a": 1}, {"a": {"$b": 1}}, {"a.b": 1}, {"a": [{"$b": 1}]})),
    *([{"_id": key}] for key in ({"$ref": "c", "$id": 1}, {"$id": 1}, {"$ref": "c"})),
    [{"p": Timestamp(0, 0), "q": [Timestamp(0, 0)], "_id": 6, "$r": 1, "a.b": 1, "": 1}],
    [{"a": 8}],
]
DEEP = [
    script({**command, "comment": depth}, documents=[{}])
    for depth in (178, 179, 180)
    for value in (nested(depth, 1), nested(depth, {}))
    for command in (
        {"insert": "c", "documents": [{"_id": 2, "v": value}]},
        {"update": "c", "updates": [{"q": {}, "u": {"$set": {"v": value}}}]},
        {"update": "c", "updates": [{"q": {"_id": 2}, "u": {"v": value}, "upsert": True}]},
    )
]

# Each is a statement of `update`, and is also given to `findAndModify` and `bulkWrite`.
UPDATES = [
    {"q": {}, "u": INC},
    {"q": {"_id": 2}, "u": INC},
    {"q": {"_id": 1}, "u": {"$set": {"a": 3}}},
    {"q": {"_id": 1}, "u": {"$set": {"_id": 9}}},
    {"q": {"_id": 1}, "u": {"_id": 9}},
    {"q": {"_id": 1}, "u": {"$set": {"a": 1}}},
    {"q": {"_id": 9}, "u": INC},
    {"q": {"_id": 9}, "u": {"$set": {"a": 9}}, "upsert": True},
    {"q": {"_id": 9}, "u": INC, "upsert": True},
    {"q": {"_id": 1, "a": 7}, "u": INC, "upsert": True},
    {"q": {"_id": [9]}, "u": {"$set": {"b": 1}}, "upsert": True},
    {"q": {"_id": 9}, "u": {"_id": 8}, "upsert": True},
    {"q": {"b": 1}, "u": {"_id": {"$a": 1}}, "upsert": True},
    {"q": {"b": 1}, "u": {"_id": Regex("a")}, "upsert": True},
    {"q": {"b": 1, "b.c": 1}, "u": INC, "upsert": True},
    {"q": {"b": 1}, "u": {}, "upsert": True},
    {"q": {"_id": 9}, "u": {"$set": {"t": Timestamp(0, 0)}}, "upsert": True},
    {"q": {"_id": 9}, "u": {"t": Timestamp(0, 0)}, "upsert": True},
    {"q": {"$expr": True}, "u": INC, "upsert": True},
    {"q": {"$x": 1}, "u": {"$x": 1}},
    {"q": {"$expr": {"$gt": [DIVIDE, 0]}}, "u": INC},
    *({"q": {}, "u": u} for u in ({"$x": 1}, {"a": 1, "$set": {}}, [], [1], [{"$x": 1}])),
    *({"q": {}, "u": [stage]} for stage in ({"$match": {}}, {"$set": {"a": {"$x": 1}}})),
    {"q": {"_id": 2}, "u": [{"$set": {"b": DIVIDE}}]},
    {"q": {}, "u": [{"$set": {"b": "$$v"}}]},
    {"q": {}, "u": [{"$set": {"b": 1}}], "arrayFilters": [{"i": 1}]},
    {"q": {}, "u": {"b": 1}, "arrayFilters": [{"i": 1}]},
    {"q": {}, "u": {"$set": {"p.$[i]": 0}}, "arrayFilters": [{"i": 2}]},
    {"q": {}, "u": {"$set": {"p.$": 0}}},
    *({"q": {}, "u": INC, "sort": sort} for sort in ({"_id": -1}, {"a": 0}, {"$natural": -1})),
    *({"q": {}, "u": INC, "hint": hint} for hint in ("x", "index0", {"$natural": -1}, {"x": 1})),
    {"q": {"a": "X"}, "u": {"b": 1}, "collation": {"locale": "en", "strength": 1}},
    *({"q": {}, "u": INC, "collation": collation} for collation in ({"locale": "x"}, {"x": 1})),
]
MULTI_UPDATES = [
    {"q": {}, "u": INC, "multi": True},
    {"q": {}, "u": {"$set": {"a": 0}}, "multi": True},
    {"q": {}, "u": {"$max": {"_id": 1}}, "multi": True},
    {"q": {}, "u": {"b": 1}, "multi": True},
    {"q": {}, "u": INC, "multi": True, "sort": {"a": 1}},
    {"q": {}, "u": [{"$set": {"b": "$$v"}}], "multi": True, "c": {"v": "$a"}},
    {"q": {}, "u": INC, "c": {"v": 1}},
    {"q": {"$expr": {"$eq": ["$_id", "$$V"]}}, "u": [{"$set": {"b": "$$V"}}], "c": {"V": 2}},
    *({"q": {}, "u": [], "c": {name: 1}} for name in ("ROOT", "NOW", "SEARCH_META", "$a")),
]
DELETES = [
    *({"q": {}, "limit": limit} for limit in (0, 1, 2, 1.0, True)),
    *({"q": q, "limit": 0} for q in ({"$x": 1}, {"$expr": {"$gt": [DIVIDE, 0]}})),
    *({"q": {}, "limit": 1, "hint": hint} for hint in ("x", {"$natural": -1})),
    {"q": {"a": "X"}, "limit": 0, "collation": {"locale": "en", "strength": 1}},
]
LATER = {"q": {"_id": 7}, "u": {"a": 7}, "upsert": True}


def renamed(statement, **names):
    return {names.get(name, name): value for name, value in statement.items()}


def bulk(*ops, names=("c",), **options):
    namespaces = [{"ns": f"{DB}.{name}"} for name in names]
    return {"bulkWrite": 1, "ops": list(ops), "nsInfo": namespaces, **options, "$db": "admin"}


def as_op(statement):
    return {"update": 0, **renamed(statement, q="filter", u="updateMods", c="constants")}


FIND_AND_MODIFY = [
    {},
    *({"remove": True, **o} for o in ({}, {"update": {}}, {"upsert": True}, {"new": True})),
    *({"remove": True, **o} for o in ({"arrayFilters": []}, {"sort": {"_id": -1}}, {"new": 0})),
    {"remove": True, "query": {"_id": 9}},
    {"remove": True, "query": {"$expr": {"$gt": [DIVIDE, 0]}}},
    {"remove": False},
    *(
        {"query": {"p": 2}, "update": {"$set": {"b": 1}}, "fields": fields, "new": new}
        for fields in ({"p.$": 1}, {"b": 1, "_id": 0}, {"a": 1, "b": 0}, {"r": {"$abs": "$p"}})
        for new in (False, True)
    ),
    *(
        {"query": {"_id": 9}, "update": {"a": 9}, "upsert": True, **options}
        for options in ({}, {"new": True, "fields": {"_id": 0}})
    ),
    {
        "query": {"$expr": {"$eq": ["$a", "$$v"]}},
        "update": [{"$set": {"b": "$$v"}}],
        "let": {"v": 3},
    },
    *({"update": INC, "let": let} for let in ({"V": 1}, {"v": "$a"}, {"v": {"$divide": [1, 0]}})),
]
MIXED = [
    {"insert": 1, "document": {"_id": 1}},
    {"insert": 0, "document": {"_id": 1}},
    as_op(LATER),
    {"delete": 0, "filter": {"a": {"$gt": 1}}, "multi": True},
    {"delete": 0, "filter": {"$x": 1}},
]
BULK = [
    *(
        [bulk(*MIXED, names="cd", ordered=ordered, errorsOnly=only)]
        for ordered in (True, False)
        for only in (True, False)
    ),
    *(
        [
            bulk(*MIXED, names="cd", ordered=False, cursor={"batchSize": size}),
            {"getMore": CURSOR, "collection": "$cmd.bulkWrite", "$db": "admin"},
        ]
        for size in (0, 2)
    ),
    [bulk(MIXED[2], cursor={"batchSize": 1}), bulk(), bulk(MIXED[0]), bulk(MIXED[1], names=())],
    [bulk({"delete": 0, "filter": {"$expr": {"$gt": [DIVIDE, 0]}}})],
    [bulk({"update": 1, "filter": {}, "updateMods": {}}), bulk({"delete": 1, "filter": {}})],
    [bulk({"x": 0}), bulk({"document": {}, "insert": 0}), {**bulk(MIXED[1]), "$db": DB}],
    [bulk(MIXED[1], names=[name]) for name in ("system.x", "a$b", "system.views")],
    [bulk({"delete": 0, "filter": {"$expr": {"$eq": ["$a", "$$v"]}}}, let={"v": 3})],
]
VIEW_WRITES = script(
    {"create": "v", "viewOn": "c"},
    {"insert": "v", "documents": [{}, {}], "ordered": False},
    {"update": "v", "updates": [LATER]},
    {"delete": "v", "deletes": [DELETES[0]]},
    {"findAndModify": "v", "remove": True},
    bulk(MIXED[1], names="v"),
)
MISSING_COLLECTION = script(
    {"insert": "c", "documents": [{"_id": [1]}]},
    *({"update": "c", "updates": [{"q": q, "u": INC, "hint": "x"}]} for q in ({}, {"$x": 1})),
    {"delete": "c", "deletes": [DELETES[0]]},
    {"findAndModify": "c", "update": INC},
    {"listCollections": 1, "nameOnly": True},
    {"findAndModify": "c", "update": {"_id": 1}, "upsert": True},
    {"listCollections": 1, "nameOnly": True},
)
CONCERNS = [
    *(
        {"w": w}
        for w in (0, 1, 2, 51, -1, 2.5, "majority", "x", None, True, {}, {"a": 1}, {"a": "x"})
    ),
    *({"w": 2, **more} for more in ({"j": True}, {"fsync": True}, {"wtimeout": 2.5})),
    *({"j": True, "fsync": True}, {"wtimeout": L(2**40)}, {"x": 1}, {}),
]

CASES = [
    *(
        on_rows({"insert": "c", "documents": documents, "ordered": ordered})
        for documents in INSERTS
        for ordered in (True, False)
    ),
    *DEEP,
    *(on_rows({"update": "c", "updates": [each, LATER]}) for each in UPDATES + MULTI_UPDATES),
    *(
        on_rows({"findAndModify": "c", "new": True, **renamed(each, q="query", u="update")})
        for each in UPDATES
    ),
    *(on_rows(bulk(as_op(each))) for each in UPDATES + MULTI_UPDATES),
    *(
        on_rows({"delete": "c", "deletes": [each, DELETES[1]], "ordered": False})
        for each in DELETES
    ),
    *(on_rows({"findAndModify": "c", **options}) for options in FIND_AND_MODIFY),
    *(on_rows(*commands) for commands in BULK),
    on_rows({"update": "c", "updates": [UPDATES[1], LATER, UPDATES[0]], "ordered": False}),
    on_rows({"update": "c", "updates": [LATER], "let": {"V": 1}}),
    VIEW_WRITES,
    MISSING_COLLECTION,
    script(*({"insert": "c", "documents": [{}], "writeConcern": each} for each in CONCERNS)),
    *(
        on_rows({**command, "writeConcern": {"w": 2}})
        for command in (
            {"insert": "c", "documents": [{"_id": 1}]},
            {"findAndModify": "c", "update": {"_id": 9}},
            {"create": "d"},
        )
    ),
]
CASES += [
    script(
        {"delete": "c", "deletes": [{"q": {"$expr": {"$divide": [1, "$a"]}}, "limit": 0}]},
        {"count": "c"},
        documents=[{"a": 1}] * before + [{"a": 0}, {"a": 1}],
    )
    for before in (3, 10, 15)
]
