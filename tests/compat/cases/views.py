"""Views: making them, and reading through them."""

from tests.compat.tables import script

ROWS = [{"a": "x", "l": [1, 2]}, {"a": "X", "l": [[2], 3]}, {"a": "y", "l": {"k": 4}}]
CASELESS = {"locale": "en", "strength": 2}
FAILING = {"$set": {"x": {"$divide": [1, "$a"]}}}


def view(name="v", on="c", stages=(), **options):
    return {"create": name, "viewOn": on, "pipeline": list(stages), **options}


def aggregate(target, *stages, **options):
    return {"aggregate": target, "pipeline": list(stages), "cursor": {}, **options}


def lookup(source, **more):
    return {"$lookup": {"from": source, "localField": "a", "foreignField": "a", "as": "r", **more}}


def run(*commands):
    """mongod's `ok` is an int for a `count` or `distinct` on a view, and a double elsewhere."""
    return script(*commands, documents=ROWS, drain=True, ignore=("ok",))


DEFINITIONS = [
    *({name: "o"} for name in ("$out", "$merge", "$unionWith")),
    *({"$documents": []}, {"$changeStream": {}}, {"$no": 1}, {}, {"$limit": -1}),
    *({"$set": {"a": value}} for value in ({"$divide": [1, 0]}, "$$x")),
    *(lookup("v"), {"$unionWith": "v"}, {"$facet": {"f": [lookup("v")]}}),
    lookup("c", pipeline=[{"$out": "x"}]),
]
CHAIN = [view(f"v{n}", f"v{n + 1}") for n in range(21)]
CREATING = [
    *(run(view(stages=[stage])) for stage in DEFINITIONS),
    *(run(view(on=name)) for name in ("v", "", "a$b")),
    run(view(on="w"), view("w", "v")),
    run(view(on="w"), view("w", "x"), view("x", "c", [lookup("v")])),
    run(view(collation=CASELESS), view("w", "v"), view("w", "c", [lookup("v")])),
    run(view("w", "v"), view(collation=CASELESS)),
    run(*CHAIN, {"find": "v0"}, {"find": "v1"}),
    run(*reversed(CHAIN)),
]

FIND_OPTIONS = [
    *({name: True} for name in ("returnKey", "showRecordId", "tailable", "noCursorTimeout")),
    *({name: {"a": 1}} for name in ("min", "max")),
    *({name: {"$natural": -1}} for name in ("sort", "hint")),
    *({"singleBatch": True, **more} for more in ({}, {"limit": 1})),
    {"projection": {"l": {"$slice": 1}}},
    {"allowPartialResults": True},
    {"projection": {"l.$": 1}, "filter": {"l": 1}},
    {"projection": {"a": 1, "b": 0}},
    {"projection": FAILING["$set"]},
    {"filter": {"$expr": {"$eq": ["$a", "$$v"]}}, "let": {"v": "y"}},
    {"sort": {"a": -1}, "skip": 1, "limit": 1, "projection": {"a": 1}, "batchSize": 0},
    {"collation": CASELESS},
]
COUNTS = [{}, {"skip": 1, "limit": -1}, {"query": {"a": "x"}}, {"query": {"a": 1}}]
READING = [
    run(view(), *({"find": "v", **options} for options in FIND_OPTIONS)),
    run(view(), *({"count": "v", **options} for options in COUNTS)),
    run(view(), *({"distinct": "v", "key": key} for key in ("l.k", "no", "$a", ""))),
    run(view(), {"distinct": "v", "key": "l", "query": {"_id": 3}}),
    run(view(stages=[FAILING]), {"count": "v"}, {"distinct": "v", "key": "x"}),
    run(view(on="missing"), {"find": "v"}, {"count": "v"}, aggregate("c", lookup("v"))),
    run(
        view(stages=[{"$skip": 1}]),
        view("w", "v", [{"$set": {"a": "x"}}]),
        aggregate("w", {"$limit": 1}),
        aggregate("c", lookup("w")),
        aggregate("c", lookup("w", pipeline=[{"$count": "n"}])),
        aggregate("v", {"$unionWith": "w"}),
        aggregate("v", {"$changeStream": {}}),
    ),
    run(
        view(collation=CASELESS),
        aggregate("v", {"$match": {"a": "x"}}),
        aggregate("v", lookup("c")),
        *(aggregate("v", collation=own) for own in ({"locale": "simple"}, {}, CASELESS)),
        *(aggregate("c", stage) for stage in (lookup("v"), {"$unionWith": "v"})),
        aggregate("c", lookup("v"), collation=CASELESS),
        {"count": "v", "query": {"a": "X"}},
    ),
]
CASES = [*CREATING, *READING]
