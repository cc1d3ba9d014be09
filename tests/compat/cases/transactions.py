"""Transactions and retryable writes, as sequences of commands in one or two sessions."""

from bson import Timestamp

from tests.compat.tables import CURSOR, DB, OTHER_SESSION, SESSION, L, script

FIND = {"find": "c"}
COMMIT = {"commitTransaction": 1, "$db": "admin"}
ABORT = {"abortTransaction": 1, "$db": "admin"}
MORE = {"getMore": CURSOR, "collection": "c"}
INC = {"$inc": {"a": 10}}


def retryable(command, number=1, session=SESSION):
    return {**command, "lsid": session, "txnNumber": L(number)}


def inside(command, number=1, session=SESSION):
    return {**retryable(command, number, session), "autocommit": False}


def start(command, number=1, session=SESSION, **options):
    return {**inside(command, number, session), "startTransaction": True, **options}


def other(command):
    return start(command, session=OTHER_SESSION)


def insert(*documents, into="c", **options):
    return {"insert": into, "documents": list(documents), **options}


def update(query, change=INC, **options):
    return {"update": "c", "updates": [{"q": query, "u": change, **options}]}


def delete(query, limit=1):
    return {"delete": "c", "deletes": [{"q": query, "limit": limit}]}


def aggregate(*stages):
    return {"aggregate": "c", "pipeline": list(stages), "cursor": {}}


def bulk(*ops):
    return {"bulkWrite": 1, "ops": list(ops), "nsInfo": [{"ns": f"{DB}.c"}], "$db": "admin"}


def index(on):
    return {"createIndexes": on, "indexes": [{"key": {"b": 1}, "name": "b"}]}


NEW = insert({"_id": 5, "a": 5})
ONE = {"_id": 1}
WRITES = [
    NEW,
    insert({"_id": 5, "a": 5}, ONE, {"_id": 6, "a": 6}, ordered=False),
    insert({"_id": [1]}),
    update(ONE),
    update({"_id": 9}),
    update({"_id": 9}, upsert=True),
    update(ONE, {"$set": {"a": 1}}),
    update(ONE, {"$set": {"a": 2}}),
    update(ONE, {"$x": 1}),
    update({}, multi=True),
    delete({}),
    delete({"_id": 9}),
    delete({}, 0),
    *(
        {"findAndModify": "c", **options}
        for options in (
            {"update": INC},
            {"update": INC, "new": True},
            {"update": {"a": 2}},
            {"remove": True},
            {"query": {"_id": 9}, "update": INC},
            {"query": {"_id": 9}, "update": INC, "upsert": True, "new": True},
        )
    ),
    bulk({"insert": 0, "document": {"_id": 5}}, {"update": 0, "filter": ONE, "updateMods": INC}),
    bulk({"insert": 0, "document": ONE}),
    bulk({"delete": 0, "filter": {}, "multi": True}),
]
OTHER_COMMANDS = [
    *(FIND, {"count": "c"}, {"distinct": "c", "key": "a"}, {"find": "c", "filter": {"$x": 1}}),
    *({"find": "c", "x": 1}, {"find": "system.views"}),
    *({"find": "x", "$db": db} for db in ("admin", "config", "local")),
    *(insert(ONE, into=name) for name in ("d", "system.js")),
    aggregate({"$count": "n"}),
    *({"create": "d", **o} for o in ({}, {"viewOn": "c"}, {"timeseries": {"timeField": "t"}})),
    *({"create": "d", "capped": True, "size": 9}, {"create": "c"}, index("c"), index("d")),
    *({name: "c"} for name in ("drop", "collMod", "listIndexes")),
    *({name: 1} for name in ("ping", "listCollections", "dropDatabase", "noSuchCommand")),
    {"explain": FIND},
    {"killCursors": "c", "cursors": [L(5)]},
    {"getMore": L(5), "collection": "c"},
    {**NEW, "writeConcern": {"w": 1}},
    {**FIND, "readConcern": {"level": "local"}},
]
LEVELS = ("local", "majority", "snapshot", "available", "linearizable")
STORIES = [
    *([retryable(write), retryable(write)] for write in WRITES),
    *([start(write), inside(FIND), FIND, inside(COMMIT)] for write in WRITES),
    *([start(NEW), inside(command), inside(COMMIT)] for command in OTHER_COMMANDS),
    *([start(FIND, readConcern={"level": level}), inside(COMMIT)] for level in LEVELS),
    [start({"create": "d"}, readConcern={"level": "snapshot"})],
    [start(insert(ONE, into="d"), readConcern={"level": "snapshot"}), inside(COMMIT)],
    [
        retryable(command)
        for command in (FIND, {"create": "d"}, COMMIT, {"ping": 1}, {"buildInfo": 1}, {"hello": 1})
    ],
    [retryable(NEW), retryable(delete(ONE))],
    [retryable(NEW, 2), retryable(NEW), start(NEW), inside(NEW), start(NEW, 2), inside(NEW, 2)],
    [start(NEW, 2), retryable(NEW), start(NEW), inside(COMMIT), inside(NEW, 3), inside(COMMIT, 2)],
    *(
        [start(NEW), *map(inside, ending), *then]
        for ending in ([], [COMMIT], [ABORT])
        for then in (
            *([inside(COMMIT)], [inside(ABORT)], [inside(FIND)], [retryable(NEW)]),
            *([start(FIND), inside(COMMIT)], [start(FIND, 2), inside(COMMIT, 2)]),
        )
    ),
    [inside(FIND), inside(COMMIT), inside(ABORT), COMMIT, ABORT, start(COMMIT), start(ABORT, 2)],
    [start(NEW), inside({**COMMIT, "$db": DB}), inside(COMMIT)],
    [start(NEW), inside({**COMMIT, "writeConcern": {"w": 2}})],
    [start(NEW), inside({**COMMIT, "readConcern": {"level": "local"}}), inside(ABORT)],
    [start(NEW), {"killSessions": [SESSION]}, inside(COMMIT)],
    [start({**FIND, "tailable": True})],
    *([start(aggregate(stage))] for stage in ({"$out": "d"}, {"$indexStats": {}})),
    [start(NEW, apiVersion="1"), inside(FIND), inside({**COMMIT, "apiVersion": "1"})],
    *(
        [start(first), other(second), inside(COMMIT), inside(COMMIT, session=OTHER_SESSION)]
        for first, second in (
            (update(ONE), update(ONE)),
            (update(ONE), delete(ONE)),
            (update(ONE), {"findAndModify": "c", "remove": True}),
            (update(ONE), update({"_id": 2})),
            (update(ONE), bulk({"delete": 0, "filter": ONE})),
            (delete(ONE), insert(ONE)),
            (insert(ONE, into="d"), insert({"_id": 2}, into="d")),
        )
    ),
    [start(FIND), update(ONE), inside(FIND), inside(update(ONE)), inside(COMMIT)],
    [start(FIND), insert(ONE, into="d"), inside({"find": "d"}), inside(insert({}, into="d"))],
    [
        {"create": "d", "capped": True, "size": 9},
        start({"find": "d"}),
        inside(insert(ONE, into="d")),
    ],
    [start({**FIND, "batchSize": 1}), MORE, {**MORE, "lsid": SESSION}, inside(MORE)],
    [{**FIND, "batchSize": 1, "lsid": SESSION}, start(FIND), inside(MORE)],
    [
        {**NEW, **arguments}
        for arguments in (
            *({"txnNumber": L(1)}, {"autocommit": False}, {"startTransaction": True}),
            {"lsid": SESSION, "txnNumber": L(-1)},
            {**retryable({}), "autocommit": True},
            {**retryable({}), "startTransaction": True},
            {**inside({}), "startTransaction": False},
            {**retryable({}), "writeConcern": {"w": 0}},
        )
    ],
    [
        {**command, "readConcern": concern}
        for command in (FIND, delete({"_id": 9}), {"ping": 1}, {"listIndexes": "c"})
        for concern in (
            *({"level": level} for level in LEVELS),
            {"afterClusterTime": Timestamp(1, 1)},
            {"afterClusterTime": Timestamp(0, 0)},
            {"atClusterTime": Timestamp(1, 1)},
            {"level": "available", "afterClusterTime": Timestamp(1, 1)},
        )
    ],
]

# mongod words these conflicts with the names of its storage engine's files.
KEY_CONFLICTS = [
    [start(NEW), other(NEW), inside(COMMIT)],
    [start(NEW), other(insert({"_id": 6, "a": 5})), inside(COMMIT)],
    [start(FIND), NEW, inside(NEW)],
]


def take(**options):
    return inside({"findAndModify": "c", "remove": True, **options})


STORIES += [
    *(
        [start(insert({"a": 3})), inside(unparsable), inside(COMMIT)]
        for unparsable in (insert(), aggregate({"$x": 1}), aggregate({"$match": {"$x": 1}}))
    ),
    [start(insert({}, into="system.x"))],
    [start(insert({"a": 3})), {"endSessions": [SESSION]}, inside(COMMIT)],
    *(
        [{"convertToCapped": "c", "size": 999}, start(write)]
        for write in (delete({}), update({"z": 1}), {"findAndModify": "c", "remove": True})
    ),
    [retryable({"findAndModify": "c", "update": INC, "fields": {"_id": 0}})] * 2,
    [retryable({"findAndModify": "c", "update": INC}), retryable(update({}))],
    [{**FIND, "readConcern": {"level": "snapshot", "atClusterTime": Timestamp(1, 1)}}],
    *(
        [
            insert(*({"_id": n, "a": n} for n in range(3, 7))),
            start(FIND),
            *[take(**options)] * 2,
            inside(insert({"_id": 0, "a": 0}, {"_id": 9, "a": 9})),
            take(query={"a": {"$gte": 0, "$lt": 1}}),
            *[take(**options)] * 2,
            inside(COMMIT),
        ]
        for options in ({}, {"sort": {"a": -1}}, {"query": {"a": {"$gte": 0}}})
    ),
]


def told(story, **how):
    unique = [{"key": {"a": 1}, "unique": True}]
    return script(*story, FIND, documents=[{"a": 1}, {"a": 2}], indexes=unique, **how)


CASES = [*map(told, STORIES), *(told(story, ignore=("errmsg",)) for story in KEY_CONFLICTS)]
