"""Making, changing, renaming, converting, listing and dropping collections and views."""

from itertools import combinations

from bson import Binary

from tests.compat.tables import CURSOR, DB, L, script

UUID = Binary(bytes(range(6)) + b"\x46\x07\x88" + bytes(7), 4)
SHOW = {"listCollections": 1, "filter": {"name": "c"}}
INDEXES = {"listIndexes": "c"}
FIND = {"find": "c"}
ID_INDEX = {"v": 2, "key": {"_id": 1}, "name": "_id_"}
CLUSTERED = {"clusteredIndex": {"key": {"_id": 1}, "unique": True}}
CAPPED = {"capped": True, "size": 1000}
VIEW = {"viewOn": "d", "pipeline": [{"$match": {"a": 1}}]}
FRENCH = {"collation": {"locale": "fr"}}
IMAGES = {"changeStreamPreAndPostImages": {"enabled": True}}
SERIES = {"timeseries": {"timeField": "t"}}


def create(name="c", **options):
    return {"create": name, **options}


def insert(*documents, into="c"):
    return {"insert": into, "documents": list(documents)}


def rename(source, target, **options):
    source, target = (name if DB in name else f"{DB}.{name}" for name in (source, target))
    return {"renameCollection": source, "to": target, **options, "$db": "admin"}


def names():
    return {"listCollections": 1, "nameOnly": True}


COMBINABLE = [
    {**CAPPED, "max": 5},
    CLUSTERED,
    VIEW,
    FRENCH,
    IMAGES,
    {"validator": {"a": 1}},
    {"validationLevel": "moderate", "validationAction": "warn"},
    {"idIndex": ID_INDEX},
    {"expireAfterSeconds": 10**9},
    {"storageEngine": {"wiredTiger": {}}, "indexOptionDefaults": {"storageEngine": {}}},
    {"autoIndexId": True},
    SERIES,
]
OPTIONS = [
    *COMBINABLE,
    *({**one, **other} for one, other in combinations(COMBINABLE, 2)),
    {**IMAGES, **FRENCH, "validationAction": "error", "validator": {"a": 1}, **CLUSTERED},
    *({"capped": True, "size": size} for size in (0, -1, 1, 257, 2.7, L(2**40), L(2**51))),
    *({**CAPPED, "max": most} for most in (0, -1, 2.7, L(7), 2**31 - 1, L(2**31))),
    *({"capped": False, **more} for more in ({}, {"size": 5}, {"max": 5})),
    *({name: 5} for name in ("size", "max", "capped", "flags", "clusteredIndex", "temp")),
    *({name: {}} for name in ("validator", "storageEngine", "indexOptionDefaults", "collation")),
    *({name: {}} for name in ("idIndex", "clusteredIndex", "changeStreamPreAndPostImages")),
    *({"clusteredIndex": flag} for flag in (True, False)),
    *(
        {"clusteredIndex": {**CLUSTERED["clusteredIndex"], **more}}
        for more in (
            *({"unique": False}, {"key": {"a": 1}}, {"key": {"_id": -1}}, {"key": {"_id": 1.0}}),
            *({"name": "n"}, {"name": ""}, {"v": 1}, {"x": 1}, {"key": {"_id": 1, "a": 1}}),
        )
    ),
    *({**CLUSTERED, "expireAfterSeconds": seconds} for seconds in (-1, 1.5)),
    {**CLUSTERED, "capped": True, "expireAfterSeconds": 5},
    *(
        {"idIndex": {**ID_INDEX, **more}}
        for more in (
            *({"v": 1}, {"name": "n"}, {"ns": "a.b"}, {"key": {"a": 1}}, {"key": {"_id": -1}}),
            *({"unique": True}, FRENCH, {"collation": {"locale": "simple"}}, {"x": 1}),
        )
    ),
    {"idIndex": {"key": {"_id": 1}, "name": "_id_"}},
    {"idIndex": {**ID_INDEX, **FRENCH}, **FRENCH},
    {"autoIndexId": False},
    {"changeStreamPreAndPostImages": {"enabled": False}},
    {"collation": {"locale": "simple"}},
    {"collation": {"locale": "xx"}},
    {"pipeline": []},
    *({"viewOn": name} for name in ("d", "c", "", "a$b")),
    *({"storageEngine": engines} for engines in ({"x": {}}, {"wiredTiger": 1})),
    {"storageEngine": {"wiredTiger": {"x": 1}}},
    {"indexOptionDefaults": {"x": 1}},
    {"indexOptionDefaults": {"storageEngine": {"x": {}}}},
    *({"validator": v} for v in ({"$x": 1}, {"$where": "1"}, {"$text": {"$search": "a"}})),
    {"validationLevel": "x"},
    {"validationAction": "errorAndLog"},
]
CREATE = [script(create(**options), SHOW, INDEXES) for options in OPTIONS]

DISTINCT = [{}, CAPPED, CLUSTERED, VIEW, {"viewOn": "e"}, {"viewOn": "d"}, FRENCH, SERIES]
DISTINCT += [{**VIEW, **FRENCH}, {"validationLevel": "strict"}]
AGAIN = [script(create(**first), *(create(**then) for then in DISTINCT)) for first in DISTINCT]

NAMES = ["", "a$b", ".a", "a.", "a..b", "a\0b", "a b", "$cmd", "x" * 250, "oplog.x", "system."]
NAMES += [f"system.{name}" for name in ("x", "js", "views", "users", "profile", "indexes")]
NAMED = [
    script(
        create(name),
        insert({"_id": 1}, into=name) if name != "system.views" else {"count": name},
        {"find": name},
        {"count": name},
        {"update": name, "updates": [{"q": {"a": 1}, "u": {}}]},
        {"findAndModify": name, "query": {"a": 1}, "remove": True},
        {"collMod": name},
        {"drop": name},
        create(name, viewOn="c"),
        rename("c", name),
        documents=[],
    )
    for name in NAMES
]

CHANGES = [
    {},
    {"validator": {"a": 1}},
    {"validator": {}},
    {"validator": {"$x": 1}},
    {"validationLevel": "off"},
    {"validationAction": "warn"},
    IMAGES,
    {"changeStreamPreAndPostImages": {"enabled": False}},
    {"viewOn": "e"},
    {"pipeline": []},
    {"viewOn": "e", "pipeline": [{"$limit": 1}]},
    {"viewOn": "c", "pipeline": []},
    {"viewOn": "e", "pipeline": [{"$x": 1}]},
    *({"cappedSize": size} for size in (300, 0, L(2**51))),
    *({"cappedMax": most} for most in (3, 0, L(2**31))),
    *({"expireAfterSeconds": seconds} for seconds in (10**9, "off", "x", -1)),
    {"timeseries": {"granularity": "hours"}},
    {"index": {"name": "_id_", "hidden": True}},
    {"dryRun": True},
    {"collectionUUID": UUID},
]
MODIFY = [
    script(create(**options), *(step for c in CHANGES for step in ({"collMod": "c", **c}, SHOW)))
    for options in ({}, CAPPED, CLUSTERED, SERIES)
]
MODIFY += [script(create(**VIEW), *({"collMod": "c", **c} for c in CHANGES[:13]), SHOW)]
MODIFY += [script({"collMod": "c"}), script({"collMod": "x"}, documents=[])]
MODIFY += [script({"collMod": "c", **change}, SHOW, documents=[]) for change in CHANGES[2:6]]


def modify_index(name="index0", dry=None, **change):
    return {"collMod": "c", "index": {"name": name, **change}, **({"dryRun": True} if dry else {})}


MODIFY_INDEX = [
    script(
        *steps,
        INDEXES,
        documents=[{"a": 1, "b": 1}, {"a": 2, "b": 1}, {"a": 3, "b": [1, 2]}, {"a": 4, "b": 2}],
        indexes=[{"a": 1}, {"b": 1}, {"a": 1, "b": 1}, {"key": {"t": 1}, "expireAfterSeconds": 9}],
    )
    for steps in (
        [modify_index(hidden=flag) for flag in (False, True, True, 0, 1)],
        [modify_index(expireAfterSeconds=n) for n in (5, 5, 6.5, -1, L(2**40), "x")],
        [modify_index(name, expireAfterSeconds=5) for name in ("index2", "index3", "_id_", "x")],
        [modify_index("index3", expireAfterSeconds=5, hidden=True), modify_index()],
        [modify_index(unique=True), modify_index(unique=False), modify_index(dry=1, hidden=True)],
        [
            *(modify_index(prepareUnique=flag) for flag in (False, True, True, False, True)),
            modify_index(dry=True, unique=True),
            modify_index(unique=True, hidden=True),
            modify_index(prepareUnique=True, hidden=True),
            *[modify_index(unique=True)] * 2,
            modify_index(prepareUnique=True),
            insert({"_id": 9, "a": 1}),
        ],
        [modify_index(prepareUnique=True), modify_index(unique=True)]
        + [modify_index(forceNonUnique=flag) for flag in (False, True, True)],
        [
            modify_index("index1", prepareUnique=True),
            insert({"_id": 9, "b": 1}),
            modify_index("index1", dry=True, unique=True),
            modify_index("index1", unique=True),
        ],
        [modify_index("_id_", **{name: True}) for name in ("unique", "prepareUnique")],
        [
            {"collMod": "c", "index": {**which, "hidden": True}}
            for which in (
                *({}, {"keyPattern": {"x": 1}}, {"keyPattern": {"a": 1}}, {"keyPattern": {}}),
                *({"keyPattern": {"a": 1}, "name": "index0"}, {"name": ""}, {"x": 1}),
            )
        ],
    )
]

OTHER = f"{DB}x"
RENAME = [
    script(
        create("v", viewOn="c"),
        *steps,
        names(),
        documents=[{"a": 1}],
        others={"d": [{"b": 1}]},
        indexes=[{"a": 1}],
        unordered=True,
    )
    for steps in (
        [rename(a, b) for a, b in ("cc", "xx", "xy", "cd", "cv", "vx", "vd", "ce")],
        [rename(a, b, dropTarget=True) for a, b in ("cc", "cv", "cd")] + [{"find": "d"}],
        [rename("c", "d", dropTarget=UUID), rename("c", "e", dropTarget=UUID)],
        [rename("c", "e", collectionUUID=UUID), rename("c", "d", dropTarget=1)],
        [rename(DB, "e"), rename("c", DB), rename("c", f"{DB} .c"), rename("system.views", "e")],
        [{**rename("c", "e"), "$db": DB}],
        [
            rename("c", f"{OTHER}.c"),
            rename("d", f"{OTHER}.c"),
            rename("v", f"{OTHER}.v"),
            rename("x", f"{OTHER}.x"),
            *({**step, "$db": OTHER} for step in (FIND, INDEXES, {"dropDatabase": 1})),
        ],
    )
]

VIEWS = {"find": "system.views"}
DROP = [
    script({"drop": "c"}, {"drop": "c"}, names(), documents=[], indexes=[{"a": 1}]),
    script(create(**CLUSTERED), {"drop": "c"}),
    script(
        create(**VIEW),
        create("b", viewOn="c", **FRENCH),
        VIEWS,
        {"listCollections": 1, "filter": {"type": "collection"}},
        {"collMod": "c", "viewOn": "e", "pipeline": []},
        VIEWS,
        {"drop": "c"},
        {"drop": "b"},
        VIEWS,
        names(),
        {"drop": "system.views"},
        names(),
    ),
    script(
        create(**VIEW),
        insert({"_id": f"{DB}.w", **VIEW}, into="system.views"),
        {"delete": "system.views", "deletes": [{"q": {}, "limit": 0}]},
        {"drop": "system.views"},
        names(),
    ),
    script(*({"dropDatabase": value} for value in (0, 2, "1", True, None, 1.5, 1.0, L(1)))),
]

LIST = [
    script({"listCollections": 1, **options}, documents=[])
    for options in (
        {"nameOnly": True, "filter": {"options": {}}},
        {"nameOnly": True, "filter": {"info.readOnly": False}},
        {"filter": {"$x": 1}},
        {"filter": {"$where": "1"}},
        {"filter": {"$expr": {"$eq": ["$name", "c"]}}, "authorizedCollections": True},
        *({"cursor": {"batchSize": size}} for size in (0, 1, 2, -1)),
    )
]
LIST += [
    script(
        {"listCollections": 1, "nameOnly": True, "cursor": {"batchSize": 0}},
        {"getMore": CURSOR, "collection": "$cmd.listCollections", "batchSize": 1},
        documents=[],
    ),
    script(
        {"listDatabases": 1, "filter": {"name": DB}, "$db": "admin"},
        {"listDatabases": 1, "filter": {"name": DB}, "nameOnly": True, "$db": "admin"},
        {"listDatabases": 1, "filter": {"$x": 1}, "$db": "admin"},
        {"listDatabases": 1},
        documents=[],
        ignore=("sizeOnDisk", "totalSize"),
    ),
]

ROWS = [{"_id": n, "s": "x" * 100} for n in range(1, 6)]
IDS = {"find": "c", "projection": {"_id": 1}}
MORE = {"getMore": CURSOR, "collection": "c"}
TAIL = {**IDS, "tailable": True}
CAPPED_COLLECTIONS = [
    script(create(**options), *steps)
    for options, steps in (
        ({"capped": True, "size": 300}, [insert(*ROWS), IDS, insert({"s": "x" * 400}), IDS]),
        (
            {**CAPPED, "max": 2},
            [insert(*ROWS), IDS, insert(ROWS[0], ROWS[1], ROWS[2], ROWS[0]), IDS],
        ),
        (CAPPED, [insert(*ROWS), {"collMod": "c", "cappedMax": 2}, IDS, insert({"_id": 9}), IDS]),
        (
            CAPPED,
            [
                insert(*ROWS),
                {"update": "c", "updates": [{"q": {}, "u": {"s": "y" * 900}}]},
                {"delete": "c", "deletes": [{"q": {"_id": 2}, "limit": 1}]},
                IDS,
            ],
        ),
        (
            CAPPED,
            [
                {
                    "createIndexes": "c",
                    "indexes": [{"key": {"t": 1}, "name": "t", "expireAfterSeconds": 5}],
                }
            ],
        ),
        (CAPPED, [TAIL, insert(*ROWS[:2]), TAIL, MORE, insert(ROWS[2]), MORE, {"drop": "c"}, MORE]),
        (
            CAPPED,
            [
                insert(*ROWS),
                *(
                    {**TAIL, **o}
                    for o in (
                        {"limit": 2},
                        {"skip": 4},
                        {"filter": {"a": 1}},
                        {"filter": {"_id": 1}},
                    )
                ),
            ],
        ),
        (
            CAPPED,
            [
                insert(*ROWS),
                *(
                    {**TAIL, **o}
                    for o in (
                        {"sort": {"a": 1}},
                        {"sort": {"$natural": -1}},
                        {"hint": {"$natural": -1}},
                        {"hint": "_id_"},
                        {"singleBatch": True},
                    )
                ),
            ],
        ),
        (CAPPED, [insert(ROWS[0]), {**TAIL, "awaitData": True}, {**MORE, "maxTimeMS": 1}]),
        ({**CAPPED, "max": 2}, [insert(ROWS[0]), TAIL, insert(*ROWS[1:]), MORE]),
        ({}, [TAIL, {**TAIL, "find": "x"}, {**TAIL, "find": "x", "singleBatch": True}]),
    )
]

CLONE = {"cloneCollectionAsCapped": "c", "toCollection": "d", "size": 300}
CONVERT = [
    script(
        create("v", viewOn="c"),
        {"collMod": "c", "validator": {"s": {"$exists": True}}},
        *steps,
        documents=ROWS,
        indexes=[{"s": 1}],
    )
    for steps in (
        [{"convertToCapped": "c", "size": 300}, SHOW, IDS, INDEXES],
        [{"convertToCapped": name, "size": 1000.5} for name in ("x", "v", "", 5, "c")] + [SHOW],
        [{"convertToCapped": "c", **size} for size in ({}, {"size": 0}, {"size": "x"})],
        [CLONE, CLONE, {**SHOW, "filter": {"name": "d"}}, {**IDS, "find": "d"}],
        [{**CLONE, "cloneCollectionAsCapped": name} for name in ("x", "v", "", 5)],
        [{**CLONE, "toCollection": name} for name in ("v", "", 5)] + [{**CLONE, "size": 0}],
    )
]

CLUSTERED_COLLECTIONS = [
    script(
        create(**CLUSTERED),
        insert({"_id": 3}, {"_id": "a"}, {"_id": 1}, {"_id": 2.5}, {"_id": 1}),
        FIND,
        {**FIND, "sort": {"$natural": -1}},
        {**FIND, "filter": {"_id": {"$gt": 1}}},
        {"findAndModify": "c", "remove": True},
        {"aggregate": "c", "pipeline": [{"$limit": 2}], "cursor": {}},
        {"convertToCapped": "c", "size": 1000},
    )
]

WRONG_UUID = [
    script(
        *({**command, "collectionUUID": UUID} for command in commands),
        {"drop": "c"},
        {"applyOps": [{"op": "c", "ns": f"{DB}.$cmd", "ui": UUID, "o": create("d")}]},
        *({**command, "collectionUUID": UUID} for command in commands),
        rename("d", "c"),
        *({**command, "collectionUUID": UUID} for command in commands),
        documents=[],
    )
    for commands in [
        [
            FIND,
            insert({"_id": 1}),
            {"update": "c", "updates": [{"q": {}, "u": {}}]},
            {"delete": "c", "deletes": [{"q": {}, "limit": 0}]},
            {"aggregate": "c", "pipeline": [], "cursor": {}},
            {"createIndexes": "c", "indexes": [{"key": {"a": 1}, "name": "a"}]},
            {"dropIndexes": "c", "index": "*"},
            {"collMod": "c"},
            {"drop": "c"},
        ]
    ]
]


def apply(*entries):
    return {"applyOps": list(entries), "$db": "admin"}


def entry(kind, document, name="c", **more):
    return {"op": kind, "ns": f"{DB}.{name}", "o": document, **more}


def logged(command, **more):
    return apply(entry("c", command, "$cmd", **more))


def diff(key, **sections):
    return apply(entry("u", {"$v": 2, "diff": sections}, o2={"_id": key}))


APPLY = [
    script(
        logged(create("system.views", idIndex=ID_INDEX)),
        apply(entry("i", {"_id": f"{DB}.c", **VIEW}, "system.views")),
        SHOW,
        apply(entry("d", {"_id": f"{DB}.c"}, "system.views")),
        SHOW,
    ),
    script(
        *[logged(create(idIndex=ID_INDEX, **CAPPED), ui=UUID)] * 2,
        SHOW,
        logged(create("d"), ui=UUID),
        names(),
        logged({"renameCollection": f"{DB}.d", "to": f"{DB}.c", "stayTemp": False}),
        logged({"collMod": "c", "cappedMax": 5}),
        SHOW,
        logged({"createIndexes": "c", "v": 2, "key": {"a": 1}, "name": "a"}),
        logged({"dropIndexes": "c", "index": "a"}),
        logged({"applyOps": [entry("i", {"_id": 1})]}),
        FIND,
        *[logged({"drop": "c"})] * 2,
        logged({"ping": 1}),
        logged({"dropDatabase": 1}),
    ),
    script(
        apply(),
        apply(
            entry("i", {"_id": 1}), entry("n", {}), entry("i", {"_id": 1, "a": [1, {"b": 1}, 3]})
        ),
        diff(1, i={"z": 1, "y": {"x": 1}}, sa={"a": True, "l": 2, "u0": 5, "s1": {"u": {"b": 2}}}),
        diff(1, d={"z": False}, sy={"i": {"w": 1}}, sa={"a": True, "u3": 1}),
        diff(2, u={"a": 1}),
        apply(entry("u", {"$set": {"b": 1}}, o2={"_id": 2}), entry("u", {"_id": 3}, o2={"_id": 3})),
        FIND,
        apply(entry("d", {"_id": 1}), entry("d", {"_id": 9}), entry("d", {"_id": 1}, "x")),
        FIND,
        *(apply(entry(kind, {"a": 1})) for kind in "iudx"),
        apply(entry("i", {"_id": 1}, "x")),
        *(
            apply(bad)
            for bad in (5, {"op": 5}, {"op": "i"}, {"op": "i", "ns": 5}, {"op": "i", "ns": ""})
        ),
        {"applyOps": 5},
        documents=[],
    ),
]

STRICT = script(
    *(
        {**command, "apiVersion": "1", "apiStrict": True}
        for command in (FIND, TAIL, {**FIND, "min": {}}, create(**CAPPED), rename("c", "d"))
    )
)

CASES = [
    STRICT,
    *CREATE,
    *AGAIN,
    *NAMED,
    *MODIFY,
    *MODIFY_INDEX,
    *RENAME,
    *DROP,
    *LIST,
    *CAPPED_COLLECTIONS,
    *CONVERT,
    *CLUSTERED_COLLECTIONS,
    *WRONG_UUID,
    *APPLY,
]


def audit(**options):
    strict = {"version": "1", "strict": True}
    return {"validateDBMetadata": 1, "db": DB, "apiParameters": strict, **options}


def moved(**options):
    return {"renameCollection": f"{DB}.c", "to": f"{DB}.d", "$db": "admin", **options}


CASES += [
    script(command, documents=[{}], indexes=[{"a": "text"}, {"key": {"b": 1}, "sparse": True}])
    for command in (
        *(audit(collection=name) for name in ("c", "d", "", ".c")),
        *(audit(db=name) for name in ("", "a.b", "a b")),
        *(audit(apiParameters=given) for given in ({}, {"version": "1"}, {"version": "2"})),
        *(moved(dropTarget=value) for value in (None, b"x")),
        *(moved(to=name) for name in ("a$b.c", "a\0.c", "x" * 64 + ".c", "local.oplog.x")),
        *({"drop": "d", "writeConcern": {"w": w}} for w in (float("nan"), "a\0")),
        {"drop": "d", "writeConcern": {"provenance": "x"}},
        {"drop": "d", "": 1},
        {"convertToCapped": "c", "size": 1e18},
        {"cloneCollectionAsCapped": "c", "toCollection": "$d", "size": 1, "x": 1},
        {"collMod": "c", "index": {"name": "_id_", "hidden": False}},
        {"collMod": "system.buckets.c"},
        {"create": "system.buckets.d"},
        {"create": "system.js", "validator": {"a": 1}},
        {"create": "d", "viewOn": ".c"},
        {"create": "d", "viewOn": "c", "pipeline": [None], "storageEngine": {"x": 1}},
        {"create": "d", "timeseries": {"timeField": "t\0"}},
        {"create": "d", "timeseries": {"timeField": "t", "bucketMaxSpanSeconds": 1e18}},
        {"create": "d", "indexOptionDefaults": {"storageEngine": {"wiredTiger": 1}}},
    )
]
CASES += [
    script({"convertToCapped": "c", "size": 1}, moved()),
    script({"create": "d", "viewOn": "c"}, {"count": "d", "limit": 0}),
    script({"create": "d", "viewOn": "c", "pipeline": [{"$indexStats": {}}]}, audit()),
    script(
        {"create": "d", "timeseries": {"timeField": "t"}},
        {"drop": "system.buckets.d"},
        {"listCollections": 1, "nameOnly": True},
    ),
]

CASES += [
    script(
        {"create": "w", "storageEngine": {"wiredTiger": {"configString": text}}}, ignore=("errmsg",)
    )
    for text in (
        *("block_compressor=zstd, leaf_page_max=32KB", "log=(enabled=false)", "x=1", "a=("),
        *("block_compressor=x", "leaf_page_max=x", "type=("),
    )
]
CASES += [
    script(
        {"create": "w", "clusteredIndex": {"key": {"_id": 1}, "unique": True, "name": "k"}},
        {"insert": "w", "documents": [{"_id": 3}, {"_id": "a"}]},
        command,
    )
    for command in (
        {"find": "w", "showRecordId": True},
        {"insert": "w", "documents": [{"_id": 3.0}]},
    )
]
