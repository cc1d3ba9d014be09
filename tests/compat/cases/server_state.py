"""The commands that report on the server and its data. None of these changes a server's state."""

from itertools import combinations

from tests.compat.tables import DB, SESSION, L, script

ADMIN = {"$db": "admin"}
DOCUMENTS = [{"_id": 2, "a": [1, 2]}, {"_id": 1, "a": "x"}, {"_id": 3}]
VIEW = {"create": "v", "viewOn": "c"}
OF_THE_MACHINE = ("host", "localTime", "millis", "timeMillis", "uuid", "uuids")
STORAGE = ("count", "size", "avgObjSize", "capped", "max", "maxSize", "nindexes", "scaleFactor")


def on_data(*commands, **how):
    return script(*commands, documents=DOCUMENTS, indexes=[{"a": 1}], ignore=OF_THE_MACHINE, **how)


def stages(target, *pipeline, **options):
    return {"aggregate": target, "pipeline": list(pipeline), "cursor": {}, **options}


def chunks(*numbers):
    return {"fs.chunks": [{"files_id": 1, "n": n, "data": b"ab" * n} for n in numbers]}


ON_ADMIN = [
    {"getParameter": 1},
    {"getParameter": "foo"},
    {"getParameter": {"x": True}},
    {"getParameter": 1, "notablescan": 1, "featureCompatibilityVersion": 1, "foo": 1},
    {"getParameter": 1, "cursorTimeoutMillis": 0, "syncdelay": 1, "requireApiVersion": 1},
    {
        "getParameter": {"showDetails": True},
        **dict.fromkeys(("featureCompatibilityVersion", "logLevel", "enableTestCommands"), 1),
    },
    {"setParameter": 1},
    {"setParameter": 1, "foo": 1},
    {"setParameter": 1, "cursorTimeoutMillis": "x"},
    {"setParameter": 1, "transactionLifetimeLimitSeconds": 0},
    {"setParameter": 1, "enableTestCommands": 1},
    {"setDefaultRWConcern": 1},
    {"setDefaultRWConcern": 1, "defaultWriteConcern": {"w": 0}},
    {"setDefaultRWConcern": 1, "defaultReadConcern": {"level": "snapshot"}},
    {"setFeatureCompatibilityVersion": "8.0"},
    {"setFeatureCompatibilityVersion": "4.0", "confirm": True},
    *({"getLog": name} for name in ("*", "x", 1)),
    {"fsync": 1},
    {"fsyncUnlock": 1},
    {"killOp": 1},
    *({"killOp": 1, "op": number} for number in ("x", 2.5)),
    {"killAllSessions": 1},
    {"getCmdLineOpts": 1, "x": 1},
    {"getDefaultRWConcern": 1, "inMemory": 1},
    {"killAllSessionsByPattern": [{"x": 1}]},
    {"currentOp": 1, "ns": "no.such"},
    *(stages(1, {"$currentOp": spec}) for spec in (1, {"x": 1}, {"allUsers": 1})),
    stages("c", {"$currentOp": {}}),
    *(stages(1, {"$listLocalSessions": spec}) for spec in (1, {"x": 1})),
    stages(1, {"$listLocalSessions": {"users": [{"user": "a", "db": "b"}]}}),
    stages(1, {"$listLocalSessions": {"allUsers": True, "users": [{"user": "a", "db": "b"}]}}),
    stages("c", {"$listLocalSessions": {}}),
    stages("c", {"$listSessions": {}}),
    {"listShards": 1},
]
ANYWHERE = [
    *({name: 1} for name in ("getParameter", "top", "currentOp", "isdbgrid", "getLastError")),
    {"connectionStatus": 1},
    {"connectionStatus": 1, "showPrivileges": True},
    {"testVersion2": 1},
    {"testVersion2": 1, "apiVersion": "1", "apiStrict": True},
    {"testDeprecation": 1, "apiVersion": "1", "apiStrict": True},
    {"testDeprecation": 1, "apiVersion": "1", "apiDeprecationErrors": True},
    stages(1, {"$currentOp": {}}),
    {"dbStats": 1},
    {"dbstats": 1, "scale": 2, "freeStorage": 1},
    {"dbStats": 1, "scale": 0},
    {"dbStats": 1, "x": 1},
    {"collStats": "c"},
    {"collStats": "c", "scale": 0},
    {"collStats": 1},
    *({name: 1} for name in ("validate", "compact")),
    {"validate": "c"},
    {"compact": "c", "force": 1},
    {"compact": "c", "force": True},
    {"dataSize": "c"},
    {"dataSize": f"{DB}.c"},
    {"filemd5": 1},
]
COLLECTION_STATISTICS = [
    *(1, {}, {"x": 1}, {"count": {}}, {"count": {"a": 1}}, {"count": 1}),
    *({"storageStats": 1}, {"storageStats": {"scale": 0}}),
]
VALIDATE_OPTIONS = ("background", "full", "enforceFastCount", "repair", "metadata")
STORED = {"$project": {f"storageStats.{name}": 1 for name in STORAGE}}

CASES = [
    *(script({**command, **ADMIN}) for command in ON_ADMIN),
    *(script(command) for command in ANYWHERE),
    *(
        on_data(VIEW, stages(name, {"$collStats": spec}))
        for spec in COLLECTION_STATISTICS
        for name in ("c", "v", "none")
    ),
    *(
        on_data(VIEW, stages(name, {"$collStats": {"storageStats": {"scale": 2}}}, STORED))
        for name in ("c", "v", "none")
    ),
    on_data(stages("c", {"$match": {}}, {"$collStats": {}})),
    on_data(stages("c", {"$collStats": {"storageStats": {}}}, apiVersion="1", apiStrict=True)),
    on_data({"collStats": "c", "scale": None}, keep=STORAGE),
    script(
        {"create": "c", "capped": True, "size": 5000, "max": L(3)}, {"collStats": "c"}, keep=STORAGE
    ),
    on_data({"dbStats": 1, "scale": 7}, keep=("collections", "objects", "dataSize", "indexes")),
    on_data({"validate": "c"}, keep=("ns", "nrecords", "nIndexes", "keysPerIndex", "valid")),
    on_data(
        {"collMod": "c", "validator": {"a": {"$exists": True}}},
        {"validate": "c"},
        keep=("nNonCompliantDocuments", "valid", "errors"),
    ),
    *(
        on_data({"validate": "c", one: True, other: 1}, keep=("valid", "nrecords"))
        for one, other in combinations(VALIDATE_OPTIONS, 2)
    ),
    on_data({"validate": "c", "metadata": True}),
    *(on_data(VIEW, {name: "v"}) for name in ("validate", "collStats")),
    on_data(VIEW, {"compact": "v", "force": True}),
    on_data({"compact": "c"}),
    on_data({"validate": "c", "repair": True}),
    on_data(VIEW, {"dbStats": 1}, keep=("collections", "views", "objects", "indexes")),
    on_data(VIEW, {"validate": "system.views"}, keep=("nrecords", "keysPerIndex")),
    script(
        {"create": "c", "clusteredIndex": {"key": {"_id": 1}, "unique": True}},
        {"collStats": "c"},
        {"validate": "c"},
        keep=("nindexes", "indexSizes", "nIndexes", "keysPerIndex"),
    ),
    on_data({"dbHash": 1}),
    on_data({"dbHash": 1, "collections": ["d", "z"]}, others={"d": [{"b": 1}]}),
    on_data({"dataSize": f"{DB}.c"}),
    on_data({"dataSize": f"{DB}.c", "min": {"_id": 1}}),
    on_data({"dataSize": f"{DB}.c", "max": {"_id": 1}}),
    on_data(
        {"dataSize": f"{DB}.c", "keyPattern": {"_id": 1}, "min": {"_id": 1}, "max": {"_id": 3}}
    ),
    *(
        script(
            {
                "createIndexes": "fs.chunks",
                "indexes": [{"key": {"files_id": 1, "n": 1}, "name": "i"}],
            },
            {"filemd5": 1, "root": "fs"},
            others=chunks(*numbers),
        )
        for numbers in ((2, 0, 1), (0, 2))
    ),
]
CASES += [
    *(
        script(
            {"dataSize": name, **options},
            documents=[{}],
            indexes=[{"y": 1, "z": 1}],
            ignore=("millis",),
        )
        for name, options in (
            ("", {}),
            *(
                (f"{DB}.c", {"min": low, "max": high})
                for low, high in (
                    ({"y": None}, {"y": 1}),
                    ({"y": 1}, {"y": 1}),
                    ({"y": 1}, {"z": 1}),
                    ({"z": 1}, {"z": 2}),
                )
            ),
        )
    ),
    *(
        script({"getParameter": {"setAt": when}, "notablescan": 1, "maxSessions": 1, **ADMIN})
        for when in ("startup", "runtime", "never", 1)
    ),
    script({"validate": "c"}, documents=[{}], keep=("readTimestamp",)),
]
SCANS = [{"$collStats": {"queryExecStats": {}}}, {"$project": {"queryExecStats": 1}}]
CASES += [
    script(
        {"create": "c", "capped": True, "size": 4096},
        {"insert": "c", "documents": [{"_id": 1, "a": 1}]},
        query,
        {"aggregate": "c", "pipeline": SCANS, "cursor": {}},
    )
    for query in (
        {"find": "c", "filter": {"_id": 1}},
        {"find": "c", "filter": {"a": 1}},
        {"find": "c", "tailable": True},
        {"count": "c"},
        {"distinct": "c", "key": "a"},
        {"aggregate": "c", "pipeline": [{"$count": "n"}], "cursor": {}},
        {"update": "c", "updates": [{"q": {"a": 2}, "u": {}}]},
    )
]
CASES += [
    script(command, keep=("ok",))
    for command in (
        *(
            {name: value}
            for name in ("endSessions", "refreshSessions")
            for value in (None, [1], [{}])
        ),
        *({"killSessions": value} for value in (None, [{"x": 1}])),
        {"killSessions": [SESSION], "other": 1},
        *({"killAllSessionsByPattern": [each]} for each in (1, {"lsid": SESSION})),
        {"killOp": 1, "op": L(2**40), **ADMIN},
        {"dbHash": 1, "collections": [1]},
    )
]

LARGE = [{"_id": n, "a": n // 30, "b": -n, "text": "x" * 20_000} for n in range(120)]
SPLITS = [
    {},
    *({"maxChunkSize": megabytes} for megabytes in (0, 1, 2, 100, 2000)),
    *({"maxChunkSizeBytes": size} for size in (1000, 2_000_000)),
    {"force": True},
    *(
        {"maxChunkSize": 1, **options}
        for options in [
            {"maxSplitPoints": 2},
            {"maxChunkObjects": 20},
            {"min": {"_id": 50}, "max": {"_id": 110}},
            {"min": {"_id": 500}, "max": {"_id": 600}},
            *({"keyPattern": key} for key in ({"a": 1}, {"a": 1, "b": 1}, {"b": 1}, {"_id": -1})),
            *({"splitVector": name} for name in (f"{DB}.none", "c")),
        ]
    ),
]
CASES += [
    script(
        *({"splitVector": f"{DB}.c", "keyPattern": {"_id": 1}, **options} for options in SPLITS),
        documents=LARGE,
        indexes=[{"a": 1, "b": 1}],
    ),
    script(
        *({"replSetResizeOplog": 1, **ADMIN, **o} for o in ({}, {"size": 5}, {"x": 1})),
        {"replSetResizeOplog": 1, "minRetentionHours": -1, **ADMIN},
        *({"getClusterParameter": names, **ADMIN} for names in ("none", [])),
        *(
            {"setClusterParameter": parameter, **ADMIN}
            for parameter in [
                {"none": {}},
                {"changeStreamOptions": 5},
                {"changeStreamOptions": {"x": 1}},
                {"changeStreamOptions": {"preAndPostImages": {"expireAfterSeconds": 0}}},
                {"changeStreamOptions": {"preAndPostImages": {"expireAfterSeconds": "x"}}},
                {"defaultMaxTimeMS": {"readOperations": -1}},
            ]
        ),
    ),
]
