"""Commands on `shop`, each with the roles that mongod 8.0 lets run it, of those in `ROLES`."""

ROLES = {
    "read": ["read@shop"],
    "write": ["readWrite@shop"],
    "both": ["readWrite@shop", "readWrite@other"],
    "dba": ["dbAdmin@shop"],
    "users": ["userAdmin@shop"],
    "any": ["readAnyDatabase@admin"],
    "monitor": ["clusterMonitor@admin"],
    "one": ["onlyC@shop"],
}
ONLY_C = {
    "createRole": "onlyC",
    "privileges": [{"resource": {"db": "shop", "collection": "c"}, "actions": ["find", "update"]}],
    "roles": [],
}
EVERYONE = " ".join(ROLES)
READERS = "read write both any"
WRITERS = "write both"
ADMIN = {"$db": "admin"}
JOIN = {"from": "d", "as": "x", "pipeline": []}
CHANGE = {"q": {}, "u": {"$set": {"a": 1}}}
MAP_REDUCE = {"mapReduce": "c", "map": "function() {}", "reduce": "function() {}"}
NEW_USER = {"createUser": "new", "pwd": "x", "mechanisms": ["SCRAM-SHA-1"]}


def aggregate(*stages, on="c"):
    return {"aggregate": on, "pipeline": list(stages), "cursor": {}}


def bulk_insert(*namespaces):
    ops = [{"insert": place, "document": {}} for place in range(len(namespaces))]
    return {"bulkWrite": 1, "ops": ops, "nsInfo": [{"ns": ns} for ns in namespaces], **ADMIN}


CASES = [
    ({"find": "c"}, f"{READERS} one"),
    ({"count": "d"}, READERS),
    (aggregate({"$search": {"exists": {"path": "a"}}}), f"{READERS} one"),
    (aggregate({"$unionWith": {"coll": "d", "pipeline": [{"$vectorSearch": {}}]}}), READERS),
    (aggregate({"$listSearchIndexes": {}}), f"{READERS} dba"),
    ({"createSearchIndexes": "c", "indexes": []}, f"{WRITERS} dba"),
    ({"updateSearchIndex": "c", "name": "x", "definition": {}}, f"{WRITERS} dba"),
    ({"dropSearchIndex": "c", "name": "x"}, f"{WRITERS} dba"),
    ({"find": "system.views"}, ""),
    ({"find": "system.profile"}, "dba monitor"),
    ({"find": "system.users", **ADMIN}, ""),
    ({"find": "oplog.rs", "limit": 1, "$db": "local"}, "monitor"),
    ({"insert": "c", "documents": [{}]}, WRITERS),
    ({"insert": "c", "documents": [{}], "bypassDocumentValidation": True}, ""),
    ({"update": "c", "updates": [CHANGE]}, f"{WRITERS} one"),
    ({"update": "c", "updates": [CHANGE, {**CHANGE, "upsert": True}]}, WRITERS),
    ({"delete": "c", "deletes": [{"q": {}, "limit": 1}]}, WRITERS),
    ({"findAndModify": "c", "update": {"a": 1}}, f"{WRITERS} one"),
    ({"findAndModify": "c", "remove": True}, WRITERS),
    (bulk_insert("shop.c"), WRITERS),
    (bulk_insert("shop.c", "other.c"), "both"),
    (aggregate(), f"{READERS} one"),
    (aggregate({"$lookup": JOIN}), READERS),
    (aggregate({"$facet": {"f": [{"$lookup": JOIN}]}}), READERS),
    (aggregate({"$unionWith": "d"}), READERS),
    (aggregate({"$unionWith": {"coll": "c", "pipeline": [{"$unionWith": "d"}]}}), READERS),
    (aggregate({"$unionWith": {"pipeline": [{"$documents": []}]}}), f"{READERS} one"),
    (aggregate({"$unionWith": "system.users"}) | ADMIN, ""),
    (aggregate({"$documents": [{}]}, on=1), EVERYONE),
    (aggregate({"$documents": [{}]}, {"$lookup": JOIN}, on=1), READERS),
    (aggregate({"$out": "e"}), WRITERS),
    (aggregate({"$out": {"db": "other", "coll": "e"}}), "both"),
    (aggregate({"$merge": {"into": {"db": "other", "coll": "e"}}}), "both"),
    (aggregate({"$merge": {"into": "c", "whenNotMatched": "discard"}}), f"{WRITERS} one"),
    (aggregate({"$merge": "c"}), WRITERS),
    (aggregate({"$collStats": {}}), f"{READERS} dba monitor"),
    (aggregate({"$indexStats": {}}), "monitor"),
    (aggregate({"$currentOp": {}}, on=1) | ADMIN, EVERYONE),
    (aggregate({"$currentOp": {"allUsers": True}}, on=1) | ADMIN, "monitor"),
    (aggregate({"$changeStream": {}}), READERS),
    (aggregate({"$changeStream": {}}, on=1), READERS),
    (aggregate({"$changeStream": {"allChangesForCluster": True}}, on=1) | ADMIN, "any"),
    ({"explain": {"find": "d"}}, READERS),
    ({"explain": aggregate({"$lookup": JOIN})}, READERS),
    ({"explain": {"delete": "c", "deletes": [{"q": {}, "limit": 1}]}}, WRITERS),
    ({**MAP_REDUCE, "out": {"inline": 1}}, f"{READERS} one"),
    ({**MAP_REDUCE, "out": {"replace": "e", "db": "other"}}, "both"),
    ({"create": "f"}, f"{WRITERS} dba"),
    ({"create": "v", "viewOn": "c"}, f"{WRITERS} dba"),
    ({"create": "w", "viewOn": "system.profile"}, "dba"),
    ({"create": "x", "viewOn": "c", "pipeline": [{"$unionWith": "system.profile"}]}, "dba"),
    ({"collMod": "c"}, "dba"),
    ({"createIndexes": "c", "indexes": [{"key": {"a": 1}, "name": "a"}]}, f"{WRITERS} dba"),
    ({"drop": "g"}, f"{WRITERS} dba"),
    ({"renameCollection": "shop.g", "to": "shop.h", **ADMIN}, f"{WRITERS} dba"),
    ({"renameCollection": "shop.g", "to": "other.h", **ADMIN}, "both"),
    ({"cloneCollectionAsCapped": "g", "toCollection": "h", "size": 1}, WRITERS),
    ({"filemd5": 1}, READERS),
    ({"listCollections": 1}, f"{READERS} dba"),
    ({"listCollections": 1, "$db": "local"}, "monitor"),
    ({"listDatabases": 1, **ADMIN}, EVERYONE),
    ({"listDatabases": 1, "authorizedDatabases": False, **ADMIN}, "any monitor"),
    ({"dbStats": 1}, f"{READERS} dba monitor"),
    ({"serverStatus": 1}, "monitor"),
    ({"profile": 0}, "dba"),
    ({"profile": -1}, "dba monitor"),
    ({"currentOp": 1, **ADMIN}, "monitor"),
    ({"killOp": 1, "op": 1, **ADMIN}, ""),
    ({"killAllSessions": [], **ADMIN}, ""),
    ({**NEW_USER, "roles": ["dbOwner"]}, "users"),
    ({**NEW_USER, "roles": [{"role": "root", "db": "admin"}]}, ""),
    ({"updateUser": "new", "customData": {}}, "users"),
    ({"updateUser": "new", "roles": []}, ""),
    ({"usersInfo": 1}, "users"),
    ({"usersInfo": {"user": "root", "db": "admin"}}, ""),
    ({"rolesInfo": "onlyC"}, "users one"),
    ({"dropDatabase": 1}, "dba"),
]
