"""Each field of the common commands: missing, null, of wrong types, and beside an unknown one."""

from bson import Timestamp

from tests.compat.tables import DB, L, script

ABSENT = object()
VALUES = [None, -2.5, "x", [{}]]
BATCH = "ordered bypassDocumentValidation bypassEmptyTsReplacement stmtId let unknown"
BULK = {"bulkWrite": 1, "nsInfo": [{"ns": f"{DB}.c"}], "$db": "admin"}

# A sound command, and the paths to vary in it. A path goes through an array's first element.
COMMANDS = [
    (
        {"insert": "c", "documents": [{"_id": 2}]},
        f"insert documents {BATCH} maxTimeMS readConcern writeConcern lsid lsid.id txnNumber "
        "autocommit startTransaction apiVersion apiStrict $readPreference $readPreference.mode",
    ),
    (
        {"update": "c", "updates": [{"q": {}, "u": {}}]},
        "updates let updates.q updates.u updates.multi updates.upsert updates.c updates.hint "
        "updates.collation updates.arrayFilters updates.sort updates.unknown",
    ),
    (
        {"delete": "c", "deletes": [{"q": {"a": 1}, "limit": 1}]},
        "deletes deletes.q deletes.limit deletes.hint deletes.collation",
    ),
    (
        {"findAndModify": "c", "update": {}},
        f"query update fields sort remove new upsert hint collation arrayFilters {BATCH}",
    ),
    (
        {"find": "c"},
        "find filter projection sort min max collation skip limit batchSize singleBatch returnKey "
        "tailable hint let collectionUUID maxTimeMS readConcern.level readConcern.atClusterTime "
        "writeConcern unknown",
    ),
    ({"count": "c"}, "count query collation hint skip limit unknown"),
    ({"distinct": "c", "key": "a"}, "distinct key query collation hint unknown"),
    ({"getMore": L(5), "collection": "c"}, "getMore collection batchSize unknown"),
    ({"killCursors": "c", "cursors": [L(5)]}, "killCursors cursors"),
    (
        {**BULK, "ops": [{"delete": 0, "filter": {"a": 1}}]},
        "ops nsInfo cursor errorsOnly nsInfo.ns ops.delete ops.filter ops.multi ops.unknown",
    ),
    ({"create": "c"}, "create capped size max validationLevel pipeline timeseries unknown"),
    ({"collMod": "d"}, "index index.hidden validator cappedSize dryRun unknown"),
    ({"renameCollection": f"{DB}.d", "to": f"{DB}.e", "$db": "admin"}, "to stayTemp unknown"),
    ({"listCollections": 1, "filter": {"name": "d"}}, "filter nameOnly cursor cursor.batchSize"),
]


def varied(part, path, value):
    if type(part) is list:
        return [varied(part[0], path, value)]
    name, _, rest = path.partition(".")
    if rest:
        value = varied(part.get(name, {}), rest, value)
    return {key: item for key, item in {**part, name: value}.items() if item is not ABSENT}


def variants(command, path):
    values = [1] if path.endswith("unknown") else VALUES
    commands = [varied(command, path, value) for value in values]
    without = varied(command, path, ABSENT)
    if without != command and path != next(iter(command)):
        commands.append(without)
    return script(*commands, documents=[{}])


CASES = [variants(command, path) for command, paths in COMMANDS for path in paths.split()]

SIGNATURE = {"hash": bytes(20), "keyId": L(0)}
GOSSIP = {"ping": 1, "$clusterTime": {"clusterTime": Timestamp(1, 1), "signature": SIGNATURE}}
CASES += [
    variants(GOSSIP, f"$clusterTime{path}")
    for path in (
        "",
        ".clusterTime",
        ".signature",
        ".signature.hash",
        ".signature.keyId",
        ".unknown",
    )
]
CASES += [script(varied(GOSSIP, "$clusterTime.signature.hash", b"short"))]
