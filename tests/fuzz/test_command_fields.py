"""Every command, with fields missing, unknown and of the wrong types, gets an orderly answer."""

import os

from bson import Binary, Int64

from mongoemu.commands.table import all_commands
from mongoemu.node.arguments import GENERIC_ARGUMENTS
from mongoemu_storage.values import codes
from tests.differential.values import Dice, damaged
from tests.fuzz.targets import EVERY_VALUE, with_odd_value

TRIES = int(os.environ.get("FUZZ_TRIES", "10"))  # for each command
INDEX = {"key": {"a": 1}, "name": "a"}
LSID = {"id": Binary(bytes(16), 4)}
ROLES = [{"role": "read", "db": "test"}]
PRIVILEGES = [{"resource": {"db": "test", "collection": "c"}, "actions": ["find"]}]
OPTIONS = {"hint": {"_id": 1}, "collation": {"locale": "en"}}
UPDATE = {"q": {"a": 1}, "u": {"$set": {"b.$[x]": 1}}, "arrayFilters": [{"x": 1}], **OPTIONS}
VALUES = [*EVERY_VALUE, None, True, False, "c", "test.c", "a\0", "\udcff", [], {}, [[]], [{}], [1]]
VALUES += [["c"], [None], {"a": 1}, {"a": {}}, {"": None}, {"$a": 1}, [{"a": "c"}], LSID, [LSID]]

# Where a command needs more than a collection's name or 1 to get past its first checks.
VALID = [
    {"aggregate": "c", "pipeline": [{"$match": {}}], "cursor": {"batchSize": 1}, **OPTIONS},
    {"applyOps": [{"op": "i", "ns": "test.c", "o": {"_id": 9}}]},
    {
        "applyOps": [
            {
                "op": "u",
                "ns": "test.c",
                "o": {"$v": 2, "diff": {"u": {"a": 2}, "sb": {"a": True, "u0": 1}}},
                "o2": {"_id": 0},
            }
        ]
    },
    {"applyOps": [{"op": "c", "ns": "test.$cmd", "o": {"createIndexes": "c", **INDEX}}]},
    {
        "bulkWrite": 1,
        "ops": [
            {"insert": 0, "document": {}},
            {"update": 0, "filter": {}, "updateMods": {}},
            {"delete": 0, "filter": {}},
        ],
        "nsInfo": [{"ns": "test.c"}],
    },
    {"cloneCollectionAsCapped": "c", "toCollection": "d", "size": 1000},
    {"collMod": "c", "index": {"name": "a", "hidden": True}, "validator": {"a": 1}},
    {
        "configureFailPoint": "failCommand",
        "mode": {"times": 1},
        "data": {"failCommands": ["ping"], "errorCode": 2, "errorLabels": ["x"]},
    },
    {"convertToCapped": "c", "size": 1000},
    {"create": "d", "capped": True, "size": 1000},
    {"create": "d", "timeseries": {"timeField": "t", "metaField": "m"}, "expireAfterSeconds": 5},
    {"create": "d", "viewOn": "c", "pipeline": [{"$match": {}}]},
    {"create": "d", "clusteredIndex": {"key": {"_id": 1}, "unique": True}},
    {
        "createIndexes": "c",
        "indexes": [
            {
                "key": {"b": 1},
                "name": "b",
                "expireAfterSeconds": 1,
                "partialFilterExpression": {"a": 1},
            }
        ],
    },
    {"createRole": "s", "roles": ROLES, "privileges": PRIVILEGES},
    {"createUser": "v", "pwd": "p", "roles": ROLES, "mechanisms": ["SCRAM-SHA-1"]},
    {"dataSize": "test.c", "keyPattern": {"a": 1}, "min": {"a": 0}, "max": {"a": 2}},
    {"delete": "c", "deletes": [{"q": {}, "limit": 1, **OPTIONS}]},
    {"distinct": "c", "key": "a"},
    {"dropIndexes": "c", "index": "a"},
    {"endSessions": [LSID]},
    {"explain": {"find": "c", "filter": {"a": 1}}, "verbosity": "executionStats"},
    {"explain": {"update": "c", "updates": [UPDATE]}},
    {"explain": {"aggregate": "c", "pipeline": [{"$skip": 1}], "cursor": {}}},
    {"find": "c", "hint": {"a": 1}, "min": {"a": 0}, "max": {"a": 2}},
    {"findAndModify": "c", "query": {}, "update": {"$inc": {"a": 1}}, "fields": {"a": 1}},
    {"getLog": "global"},
    {"getMore": Int64(1), "collection": "c"},
    {"getParameter": {"showDetails": True}, "logLevel": 1},
    *(
        {f"{verb}Role": "r", "privileges": PRIVILEGES}
        for verb in ("grantPrivilegesTo", "revokePrivilegesFrom", "update")
    ),
    *({f"{verb}Role": "r", "roles": ROLES} for verb in ("grantRolesTo", "revokeRolesFrom")),
    *(
        {f"{verb}User": "u", "roles": ROLES}
        for verb in ("grantRolesTo", "revokeRolesFrom", "update")
    ),
    {
        "hello": 1,
        "client": {
            "driver": {"name": "n", "version": "1"},
            "os": {"type": "t"},
            "application": {"name": "a"},
        },
        "compression": ["zlib"],
        "saslSupportedMechs": "test.u",
    },
    {"insert": "c", "documents": [{"a": 1}], "writeConcern": {"w": 1, "j": True, "wtimeout": 1}},
    {"insert": "c", "documents": [{}], "lsid": LSID, "txnNumber": Int64(1), "stmtIds": [0]},
    {"killAllSessionsByPattern": [{"lsid": {**LSID, "uid": bytes(32)}}]},
    {"killCursors": "c", "cursors": [Int64(1)]},
    {"killOp": 1, "op": 1},
    {"mapReduce": "c", "map": "function() {}", "reduce": "function() {}", "out": {"merge": "d"}},
    {"planCacheSetFilter": "c", "query": {"a": 1}, "indexes": [{"a": 1}]},
    {"renameCollection": "test.c", "to": "test.d"},
    {"replSetInitiate": {"_id": "rs0", "members": [{"_id": 0, "host": "localhost:1"}]}},
    {
        "replSetReconfig": {
            "_id": "rs0",
            "version": 2,
            "members": [{"_id": 0, "host": "localhost:1"}],
        }
    },
    {"rolesInfo": ROLES, "showPrivileges": True},
    {"saslStart": 1, "mechanism": "SCRAM-SHA-1", "payload": b"n,,n=u,r=nonce"},
    {
        "setDefaultRWConcern": 1,
        "defaultReadConcern": {"level": "local"},
        "defaultWriteConcern": {"w": 1},
    },
    {"setParameter": 1, "logComponentVerbosity": {"verbosity": 1}, "cursorTimeoutMillis": 5},
    {"update": "c", "updates": [UPDATE]},
    {"usersInfo": [{"user": "u", "db": "test"}], "showPrivileges": True},
]


def variations(command, dice):
    first = {command.name: "c" if command.on_collection else 1}
    bodies = [body for body in VALID if next(iter(body)) == command.name] or [first]
    own = [name for name in command.fields.kinds if name not in GENERIC_ARGUMENTS]
    for _ in range(TRIES):
        body = dict(dice.choice(bodies))
        field = dice.choice(dice.pick(own, own, list(body), list(GENERIC_ARGUMENTS), ["unknown"]))
        if field not in body or dice.chance(0.2):
            body[field] = dice.choice(VALUES)
        elif field != command.name and dice.chance(0.1):
            del body[field]
        else:
            body[field] = dice.pick(damaged, with_odd_value)(dice, body[field])
        yield {**body, "maxTimeMS": body.get("maxTimeMS", 200)}


def test_no_command_fails_with_an_internal_error(server, bare, caplog):
    bare.run({"insert": "c", "documents": [{"_id": n, "a": n, "b": [1]} for n in range(3)]})
    bare.run({"createIndexes": "c", "indexes": [INDEX]})
    bare.run({"createUser": "u", "pwd": "p", "roles": [], "mechanisms": ["SCRAM-SHA-1"]})
    bare.run({"createRole": "r", "roles": [], "privileges": []})
    faults = []
    for command in all_commands("8.0"):
        if command.name == "shutdown":
            continue
        server.snapshot()
        for body in variations(command, Dice(command.name)):
            reply = bare.run(body, "admin" if command.admin_only else "test")
            if reply.get("code") == codes.InternalError:
                faults.append(body)
            server.restore("default")
    assert (faults, caplog.text) == ([], "")
