"""Change streams: events, options, pipelines, resuming and damaged tokens."""

from bson import Binary, Code, MaxKey, Timestamp

from mongoemu.changes import keystring
from tests.compat.tables import CURSOR, DB, NAN, OID, SESSION, TOKEN, D, L, date, script

EXPANDED = {"showExpandedEvents": True}
IMAGES = {"collMod": "c", "changeStreamPreAndPostImages": {"enabled": True}}
SPLIT = {"$changeStreamSplitLargeEvent": {}}
CASELESS = {"locale": "en", "strength": 2}
DROP = {"drop": "c"}
PADDING = "x" * 100  # mongod logs a pipeline update as a diff only if that is the smaller


def watch(options, *stages, on="c", **fields):
    pipeline = [{"$changeStream": options}, *stages]
    return {"aggregate": on, "pipeline": pipeline, "cursor": {}, **fields}


def more(on="c", **fields):
    name = "$cmd.aggregate" if on == 1 else on
    return {"getMore": CURSOR, "collection": name, "maxTimeMS": 5, **fields}


def case(*commands, documents=(), ignore=()):
    several = sum("aggregate" in command for command in commands) > 1
    ignore = ("_data", *ignore, *["id"] * several)  # only the last cursor's id is masked
    return script(*commands, documents=list(documents), ignore=ignore, keep=("cursor",))


def events(*writes, options=None, stages=(), on="c", before=(), **how):
    return case(*before, watch(options or {}, *stages, on=on), *writes, more(on), **how)


def insert(*documents, into="c"):
    return {"insert": into, "documents": list(documents)}


def update(change, **options):
    return {"update": "c", "updates": [{"q": {"_id": 1}, "u": change, **options}]}


def rename(source, to, **options):
    return {"renameCollection": f"{DB}.{source}", "to": f"{DB}.{to}", "$db": "admin", **options}


def token(*fields):
    return {"_data": keystring.encode(fields)[0].hex().upper()}


DELETE = {"delete": "c", "deletes": [{"q": {"_id": 1}, "limit": 1}]}
LIFE = [insert({"_id": 1, "a": 1}), update({"$inc": {"a": 1}}), update({"b": 1}), DELETE]
IN_TRANSACTION = {"lsid": SESSION, "txnNumber": L(1), "autocommit": False}
INDEXES = {
    "createIndexes": "c",
    "indexes": [{"key": {"x": 1}, "name": "x"}, {"key": {"y": 1}, "name": "y", "sparse": True}],
}
NESTED = {"_id": 1, "p": [5, 6, 7], "o": {"0": 1, "k": [{"1": 2}], "z": 1}, "s": PADDING}
IDS = [
    *(0, -7, L(7), 1.5, -0.0, NAN, D("0.10"), D("-0E5"), "é", "", OID, None, True, MaxKey()),
    *(b"ab", Binary(bytes(16), 4), date("2020-01-01"), Timestamp(5, 6), Code("f"), {}),
    {"a": [1, L(2)], "b": {"c": 2.5}},
]
FAR = [Timestamp(2**32 - 1, 7), 2, 128, 0, False, Binary(bytes(16), 4), {"operationType": "drop"}]

WRITES = [
    events(insert(*({"_id": value} for value in IDS[:4] + IDS[5:7] + IDS[8:]))),
    *(events(insert({"_id": value})) for value in (-0.0, D("-0E5"))),
    *(
        events(*LIFE, options=options, before=before, ignore=ignore)
        for before in ([], [IMAGES])
        for options, ignore in [
            ({}, ()),
            (EXPANDED, ()),
            ({"showRawUpdateDescription": True}, ()),
            ({"fullDocument": "updateLookup"}, ()),
            ({"fullDocument": "whenAvailable", "fullDocumentBeforeChange": "whenAvailable"}, ()),
            ({"fullDocument": "required"}, ("errmsg",)),
            ({"fullDocumentBeforeChange": "required"}, ("errmsg",)),
        ]
    ),
    events(*LIFE[:3], options={"fullDocument": "updateLookup"}),
    *(
        events(
            *LIFE[:2],
            DROP,
            insert({"_id": 1, "new": True}),
            options={"fullDocument": "updateLookup", "matchCollectionUUIDForUpdateLookup": same},
        )
        for same in (False, True)
    ),
    *(
        events(update(change), options=EXPANDED, documents=[NESTED])
        for change in [
            {"$set": {"new": 1, "s": 2, "o.0": 3}, "$unset": {"o.z": 1, "p": 1}},
            {"$set": {"o.k.0.1": 3, "p.5": 1}},
            {"$set": {"p": [5, 6, 7]}},
            {"$push": {"p": 8}},
            {"$pop": {"p": 1}},
            {"$unset": {"p.1": 1}},
            {"$rename": {"s": "t"}},
            [{"$set": {"p": [5, 6], "o.z": 2}}],
            [{"$replaceWith": {"$setField": {"input": "$$ROOT", "field": "a.b", "value": 1}}}],
            [{"$unset": "s"}],
        ]
    ),
    events(update({"$set": {"a": 1}}, upsert=True)),
    events(
        {**LIFE[0], **IN_TRANSACTION, "startTransaction": True},
        {**LIFE[1], **IN_TRANSACTION},
        {"commitTransaction": 1, **IN_TRANSACTION, "$db": "admin"},
    ),
]

CATALOG = [
    events(*writes, options=options, on=on)
    for options in ({}, EXPANDED)
    for on in ("c", 1)
    for writes in [
        [DROP, insert({"_id": 1})],
        [rename("c", "d")],
        [{"create": "d", "capped": True, "size": 4096}, rename("d", "c", dropTarget=True)],
        [{"dropDatabase": 1}],
        [DROP, {"dropDatabase": 1}],
        [INDEXES, {"dropIndexes": "c", "index": "*"}, insert({"_id": 1}), INDEXES],
        [{"collMod": "c", "validationLevel": "off", "validationAction": "warn"}, IMAGES],
        [{"create": "v", "viewOn": "c", "pipeline": []}, {"drop": "v"}],
        [insert({"_id": 1}, into="d"), insert({"_id": "f"}, into="system.js")],
    ]
]

PIPELINES = [
    *(
        events(*LIFE, DROP, stages=stages)
        for stages in [
            [{"$match": {"$or": [{"fullDocument.a": 1}, {"operationType": "delete"}]}}],
            [{"$match": {"operationType": "none"}}],
            [{"$match": {"fullDocument": None, "ns.coll": "c"}}],
            [{"$match": {"$nor": [{"documentKey._id": 1}]}}],
            [{"$match": {"operationType": "update", "updateDescription.updatedFields.a": 2}}],
            [{"$match": {"$expr": {"$eq": ["$fullDocument.b", 1]}}}],
            [{"$project": {"operationType": 1}}, SPLIT],
            [{"$set": {"x": "$ns.coll"}}, {"$unset": ["ns", "wallTime"]}],
            [{"$replaceWith": {"key": "$documentKey", "_id": "$_id"}}],
            [{"$redact": "$$PRUNE"}],
            [{"$set": {"a": {"$divide": [1, "$ns"]}}}],
        ]
    ),
    events(
        *LIFE[:2],
        options={"fullDocument": "updateLookup"},
        stages=[{"$match": {"fullDocument.a": 2}}],
    ),
    *(
        events(LIFE[0], stages=[stage], ignore=["errmsg"])
        for stage in [{"$project": {"_id": 0}}, {"$set": {"_id": 1}}, {"$set": {"_id.x": 1}}]
    ),
    *(
        events(*LIFE, options={"fullDocument": "required"}, stages=[stage], ignore=["errmsg"])
        for stage in [{"$match": {"operationType": "insert"}}, {"$match": {"fullDocument.a": 1}}]
    ),
    *(
        case(watch({}, *stages))
        for stages in [
            [{"$limit": 1}],
            [{"$unwind": "$a"}],
            [{"$out": "d"}],
            [{"$documents": []}],
            [{"$changeStream": {}}],
            [{"$changeStreamSplitLargeEvent": 1}],
            [SPLIT, SPLIT],
            [SPLIT, {"$match": {}}],
        ]
    ),
    *(
        case({"aggregate": "c", "pipeline": stages, "cursor": {}})
        for inner in [[{"$changeStream": {}}]]
        for stages in [
            [SPLIT],
            [{"$match": {}}, *inner],
            [{"$facet": {"a": inner}}],
            [{"$lookup": {"from": "c", "as": "a", "pipeline": inner}}],
            [{"$unionWith": {"coll": "c", "pipeline": inner}}],
        ]
    ),
]

COLLATIONS = [
    case(
        DROP,
        {"create": "c", "collation": CASELESS},
        watch({"fullDocument": "updateLookup"}, {"$match": {"documentKey._id": "A"}}, **options),
        insert({"_id": "a"}),
        {"update": "c", "updates": [{"q": {}, "u": {"$set": {"b": 1}}}]},
        more(),
    )
    for options in ({}, {"collation": CASELESS})
]

RESUMING = [
    *(
        case(watch({}), *LIFE, DROP, LIFE[0], more(batchSize=seen), watch({how: TOKEN}))
        for how in ("resumeAfter", "startAfter")
        for seen in (1, 5, 6)
    ),
    case(watch({}), LIFE[0], DROP, more(batchSize=3), more(), more()),
    case(watch({}), *LIFE, more(batchSize=1), watch({"resumeAfter": TOKEN}, on=1)),
    *(
        case(watch({}), *LIFE, more(batchSize=1), again, ignore=["errmsg"])
        for again in [
            watch({"resumeAfter": TOKEN}, {"$match": {"operationType": "delete"}}),
            watch({"resumeAfter": TOKEN}, {"$match": {"operationType": "none"}}),
            watch({"resumeAfter": TOKEN}, on="other"),
            watch({"resumeAfter": TOKEN}, cursor={"batchSize": 0}),
        ]
    ),
    events(LIFE[0], options={"startAtOperationTime": FAR[0]}),
    events(LIFE[0], options={"resumeAfter": token(*FAR)}),
]

OPTIONS = [
    *(
        case(watch(options))
        for options in [
            *(1, None, [], {"x": 1}, {"fullDocument": "x"}, {"fullDocument": None}),
            {"fullDocumentBeforeChange": "updateLookup"},
            *({"resumeAfter": value} for value in (1, None, {}, {"_data": 1})),
            {"startAfter": {"_data": "", "_typeBits": 1}},
            {"startAfter": {"_data": "", "_typeBits": b"\x85"}},
            {"startAtOperationTime": 1},
            *({"allChangesForCluster": value} for value in (True, False, 1, None)),
            {"resumeAfter": token(*FAR), "startAfter": token(*FAR)},
            {"resumeAfter": token(*FAR), "startAtOperationTime": FAR[0]},
            *(
                {"resumeAfter": {"_data": data}}
                for data in ["zz", "8", "82", "04", "29", "3C61", "07"]
            ),
            *({"resumeAfter": token(*FAR[:size])} for size in range(7)),
            *(
                {"resumeAfter": token(*FAR[:place], value, *FAR[place + 1 :])}
                for place in range(1, 8)
                for value in ("x", -1, None, 0, True)
            ),
            {"resumeAfter": token(*FAR, 0, 0)},
        ]
    ),
    *(
        case({**watch(options, on=on), "$db": db})
        for options, on, db in [
            ({}, "system.js", DB),
            ({"allowToRunOnSystemNS": True}, "system.js", DB),
            *(({}, on, db) for on in (1, "c") for db in ("admin", "config", "local")),
            ({"allChangesForCluster": True}, 1, DB),
            ({"allChangesForCluster": True}, "c", "admin"),
            ({"allChangesForCluster": True, "startAtOperationTime": FAR[0]}, 1, "admin"),
        ]
    ),
    case({"create": "v", "viewOn": "c"}, watch({}, on="v")),
    *(case(watch({}, readConcern={"level": level})) for level in ("local", "majority", "snapshot")),
    case(watch({}, **IN_TRANSACTION, startTransaction=True)),
]

FULL_NAME = {"$concat": ["$ns.db", ".", "$ns.coll"]}
ELSEWHERE = {"$expr": {"$regexMatch": {"input": FULL_NAME, "regex": "other$"}}}
READS_IMAGE = {"$expr": {"$eq": ["$fullDocumentBeforeChange.a", 9]}}
# Debezium requires pre-images, and leaves out the collections that have none.
SPARED_IMAGES = [
    events(
        *LIFE, options={"fullDocumentBeforeChange": "required"}, stages=stages, ignore=["errmsg"]
    )
    for stages in [
        [{"$match": ELSEWHERE}],
        [{"$match": {"$and": [READS_IMAGE, ELSEWHERE]}}],
        [{"$match": {"$or": [ELSEWHERE, {"operationType": "insert"}]}}],
        [{"$set": {"x": 1}}, {"$match": ELSEWHERE}],
        [{"$match": READS_IMAGE}],
        [{"$match": {"$expr": {"$eq": ["$$ROOT", 1]}}}],
        [{"$match": {"$expr": {"$eq": ["$ns.coll", "c"]}}}],
        [{"$set": {"name": FULL_NAME}}, {"$match": {"name": "other"}}],
    ]
]
GROUPED = [
    events(
        INDEXES,
        {"collMod": "c", "index": {"keyPattern": {"x": 1}, "hidden": True}},
        {"collMod": "c", "index": {"name": "x", "hidden": True}},
        documents=[{"_id": 1}],
        options={"showExpandedEvents": True, "showSystemEvents": True},
        ignore=["uuid"],
    ),
    events(
        {"delete": "c", "deletes": [{"q": {}, "limit": 0}]},
        documents=[{"_id": n} for n in range(13)],
    ),
]

CASES = WRITES + CATALOG + PIPELINES + COLLATIONS + RESUMING + OPTIONS + SPARED_IMAGES + GROUPED
