"""Which commands know `$$NOW`, `$$CLUSTER_TIME` and `$$USER_ROLES`."""

from tests.compat.tables import DB, script

VIEW = {"create": "view", "viewOn": "c", "pipeline": []}


def commands(variable):
    kind, query = {"$type": variable}, {"$expr": {"$ne": [variable, "$a"]}}
    let, change = {"x": kind}, [{"$set": {"t": "$$x"}}]
    yield [{"count": "c", "query": query}]
    yield [{"count": "absent", "query": query}]
    yield [{"distinct": "c", "key": "a", "query": query}]
    yield [VIEW, {"count": "view", "query": query}]
    yield [{"listCollections": 1, "filter": query, "nameOnly": True}]
    yield [{"find": "c", "filter": query, "projection": {"t": kind}}]
    yield [{"update": "c", "let": let, "updates": [{"q": query, "u": change}]}, {"find": "c"}]
    yield [{"delete": "c", "deletes": [{"q": query, "limit": 0}]}]
    yield [{"create": "d", "validator": query}, {"insert": "d", "documents": [{"_id": 1}]}]


STAMP = [{"$set": {"t": "$$CLUSTER_TIME"}}]
STAMPS = {"aggregate": "c", "pipeline": [{"$group": {"_id": "$t"}}, {"$count": "n"}], "cursor": {}}
BULK = {
    "bulkWrite": 1,
    "ops": [{"update": 0, "filter": {"_id": n}, "updateMods": STAMP} for n in (1, 2)],
    "nsInfo": [{"ns": f"{DB}.c"}],
    "$db": "admin",
}

CASES = [
    script(*steps, documents=[{"a": 1}])
    for variable in ("$$NOW", "$$CLUSTER_TIME", "$$USER_ROLES")
    for steps in commands(variable)
]
CASES += [
    script(command, STAMPS, documents=[{}, {}])
    for command in (
        BULK,
        {"update": "c", "updates": [{"q": {"_id": n}, "u": STAMP} for n in (1, 2)]},
    )
]
CASES += [script({"listCollections": 1, "filter": {"$expr": {"$toDate": 1}}}, documents=[{}])]
