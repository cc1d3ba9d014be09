"""The options of `find`, `count` and `distinct`, and when a cursor closes."""

from tests.compat.tables import CURSOR, OTHER_SESSION, SESSION, D, L, script

ROWS = [{"a": 3, "p": [2, 1]}, {"a": 1, "p": {"q": 1}}, {"a": 2.0, "p": [{"q": 2}, [3]]}, {"a": 2}]
FAILS_AT_3 = {"$divide": [1, {"$subtract": ["$_id", 3]}]}
IDS = {"projection": {"_id": 1}}


def on_rows(*commands, **how):
    return script(*commands, documents=ROWS, indexes=[{"a": 1}], **how)


def reading(command, **how):
    return on_rows(command, reads_only=True, **how)


def find(**options):
    return {"find": "c", **options}


def more(**options):
    return {"getMore": CURSOR, "collection": "c", **options}


def meta(name):
    return {"projection": {"m": {"$meta": name}}}


FINDS = [
    *(
        {**IDS, **query, "limit": limit, "batchSize": size}
        for query in (
            {},
            {"sort": {"_id": -1}},
            {"sort": {"x": 1, "_id": 1}},
            {"filter": {"_id": 1}},
        )
        for limit in (0, 1, 4, 5)
        for size in (0, 1, 4, 5)
    ),
    *({**IDS, "batchSize": size, "singleBatch": True} for size in (0, 1)),
    *({**IDS, "skip": skip, "limit": 2} for skip in (1, 4, 2.9, L(2**63 - 1))),
    *(
        {name: True, **options}
        for name in ("showRecordId", "returnKey")
        for options in (
            *({}, IDS, {"projection": {"p": 0}}, {"filter": {"a": 1}}, {"filter": {"_id": 1}}),
            *({"sort": {"a": 1}}, meta("recordId")),
        )
    ),
    {"showRecordId": True, "returnKey": True, "hint": {"a": 1}},
    *(meta(name) for name in ("recordId", "sortKey", "indexKey", "textScore", "randVal")),
    *(
        {"sort": sort, **meta("sortKey")}
        for sort in ({"a": 1, "_id": -1}, {"p": 1}, {"x": 1, "_id": 1})
    ),
    {"filter": {"a": {"$gt": 1}}, **meta("indexKey")},
    *({"sort": {"$natural": way}} for way in (1, -1, 2, "x")),
    {"sort": {"$natural": 1, "a": 1}},
    {"sort": {"$natural": 1}, "hint": {"a": 1}},
    {"sort": {"$natural": 1}, "hint": {"$natural": -1}},
    {"filter": {"$expr": FAILS_AT_3}},
    {"filter": {"$expr": {"$eq": ["$a", "$$v"]}}, "let": {"v": 1}},
    {"awaitData": True},
    {"tailable": True, "sort": {"$natural": 1, "a": 1}},
    {"allowDiskUse": True, "allowPartialResults": True, "noCursorTimeout": True, "comment": [1]},
    *({"readConcern": {"level": level}} for level in ("available", "majority", "linearizable")),
]
LIVES = [
    [find(batchSize=2), more(batchSize=2), more(), more()],
    [find(batchSize=1, limit=3), more(batchSize=1), more(batchSize=1), more()],
    [find(batchSize=0), more(batchSize=0)],
    [find(batchSize=1), more(collection="d"), more(maxTimeMS=1), more(batchSize=-1), more()],
    [find(batchSize=1, filter={"$expr": FAILS_AT_3}), more(), more()],
    [find(batchSize=1), {"drop": "c"}, more(), more()],
    [find(batchSize=1, hint={"a": 1}), {"dropIndexes": "c", "index": "*"}, more()],
    [find(batchSize=1), {"renameCollection": "<db>.c", "to": "<db>.d", "$db": "admin"}, more()],
    [find(batchSize=1), {"delete": "c", "deletes": [{"q": {"a": 2}, "limit": 0}]}, more()],
    [find(batchSize=1), {"killCursors": "c", "cursors": [CURSOR, L(5), CURSOR]}, more()],
    [find(batchSize=1), {"killCursors": "d", "cursors": [CURSOR]}, more()],
    [find(batchSize=1), more(lsid=SESSION), more(readConcern={"level": "majority"}), more()],
    [find(batchSize=1, lsid=SESSION), more(), more(lsid=OTHER_SESSION), more(lsid=SESSION)],
    [find(batchSize=1, lsid=SESSION), {"killSessions": [SESSION]}, more(lsid=SESSION)],
    [find(batchSize=1, apiVersion="1"), more(), more(apiVersion="1")],
    [more(getMore=L(0)), {"killCursors": "c", "cursors": []}],
]
PROJECT = {"$project": {"a": 1}}
STREAMS = [
    *(
        {"aggregate": "c", "pipeline": stages, "cursor": {"batchSize": 1}}
        for stages in (
            [PROJECT],
            [{"$unset": "p"}, {"$limit": 3}],
            [{"$lookup": {"from": "d", "localField": "a", "foreignField": "a", "as": "p"}}],
            [{"$set": {"p": 1}}],
        )
    ),
    *(
        find(filter=query, hint=hint, batchSize=1, projection={"a": 1})
        for query, hint in (
            ({"a": {"$gte": 1}}, {"a": 1}),
            ({"a": {"$in": [1, 3, 7, 11]}}, {"a": 1}),
            ({"p": {"$gte": 1}}, {"p": 1}),
        )
    ),
    find(filter={"e": 1}, batchSize=1, projection={"a": 1}),
    find(sort={"a": -1}, batchSize=1, projection={"a": 1}),
]
INTERRUPTIONS = [
    {"insert": "c", "documents": [{"_id": 8, "a": 7, "p": [7], "e": 1}, {"_id": 9, "a": 0}]},
    {"update": "c", "updates": [{"q": {}, "u": {"$inc": {"a": 10}}, "multi": True}]},
    {"drop": "c"},
    {"renameCollection": "<db>.c", "to": "<db>.e", "$db": "admin"},
]
COUNTS = [
    *({"skip": skip, "limit": limit} for skip in (0, 1, 9) for limit in (0, 2, -2)),
    {"query": {"a": 2}, "skip": 1},
    {"query": {"$expr": FAILS_AT_3}},
    {"query": {"$x": 1}},
    *({"hint": hint} for hint in ("x", "index0", {"$natural": 1})),
    *({"limit": limit} for limit in (L(-(2**63)), D("2"), 1e30)),
    *({"readConcern": {"level": level}} for level in ("majority", "snapshot")),
]
DISTINCTS = [
    *(
        {"key": key}
        for key in ("a", "p", "p.q", "p.0", "p.1.0", "x", "", "$a", "a.", "a..b", "a\0")
    ),
    *({"key": "a", "query": query} for query in ({"p": 1}, {"$x": 1}, {"$expr": FAILS_AT_3})),
    *({"key": "_id", "hint": hint} for hint in ("x", "index0")),
]

CASES = [
    *(reading(find(**options)) for options in FINDS),
    *(reading({"count": "c", **options}) for options in COUNTS),
    *(reading({"distinct": "c", **options}) for options in DISTINCTS),
    *(on_rows(*commands) for commands in LIVES),
    *(
        script(
            opening,
            interruption,
            more(),
            documents=[{"a": a, "p": [a, a + 2], "e": 1} for a in (1, 2, 3, 4)],
            indexes=[{"a": 1}, {"p": 1}, {"e": 1}],
        )
        for opening in STREAMS
        for interruption in INTERRUPTIONS
    ),
    script(
        {"create": "c", "capped": True, "size": 4096},
        {"insert": "c", "documents": [{"_id": 1}]},
        find(tailable=True),
        INTERRUPTIONS[-1],
        more(),
    ),
    *(on_rows(find(batchSize=1), more(term=term)) for term in (L(1), None, 1)),
    script(find(**IDS), more(), documents=[{}] * 102, keep=("cursor",)),
    script(
        find(), find(batchSize=0), find(hint="x"), {"count": "c"}, {"distinct": "c", "key": "a"}
    ),
]

CASES += [
    script({"distinct": "c", "key": key}, documents=[{"a": [1, {"$": 2}]}])
    for key in ("a.$", "a.$.$", ".$", "a.$.b", "a.$b", "a.$id")
]

# Whether a batch that is exactly full closes its cursor.
CASES += [
    script(
        {"find": "c", "batchSize": size, "filter": query},
        documents=[{"a": 1}, {"a": 2}],
        indexes=[{"a": 1}, {"key": {"a": -1}, "unique": True}],
    )
    for size, query in (
        *((1, {"a": 1}), (1, {"_id": 1, "a": 1})),
        *((2, {"a": {"$gt": 0}, "b": None}), (0, {"$alwaysFalse": 1})),
    )
]
CASES += [
    script(
        {"aggregate": "c", "pipeline": [{"$limit": 2}], "cursor": {"batchSize": 1}},
        {"getMore": CURSOR, "collection": "c", "batchSize": 1},
        documents=[{}, {}, {}],
    ),
    script(
        {"find": "c", "filter": {"a": {"$gt": 0}, "b": 1}, "batchSize": 1, "singleBatch": True},
        documents=[{"a": 1, "b": 1}, {"a": 2, "b": 1}],
        indexes=[{"a": 1}, {"b": 1}],
    ),
    script({"find": "c", "$_requestResumeToken": True}),
    script({"find": "c", "$_resumeAfter": {"$recordId": L(1)}}),
]
