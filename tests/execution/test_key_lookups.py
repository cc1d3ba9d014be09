"""A lone equality skips the planner, and must find and report what the planner would."""

import pytest

DOCUMENTS = [
    {"_id": 1, "k": "one"},
    {"_id": 2, "k": "ONE"},
    {"_id": 3, "k": ["two", 3]},
    {"_id": 4, "k": 3.0},
    {"_id": 5},
]
INDEXES = {
    "plain": {},
    "sparse": {"sparse": True},
    "hidden": {"hidden": True},
    "partial": {"partialFilterExpression": {"_id": {"$gt": 1}}},
    "collated": {"collation": {"locale": "en", "strength": 1}},
}


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("options", INDEXES.values(), ids=INDEXES)
def test_it_equals_the_planned_query(server, client, options, direction):
    collection = client.db.c
    collection.insert_many(DOCUMENTS)
    collection.create_index([("k", direction)], **options)
    for spec in [{"_id": 2.0}, {"_id": 9}, *({"k": v} for v in ("one", "two", 3, "none", None))]:
        with server.commands() as commands:
            found = [list(collection.find(each)) for each in (spec, {"$and": [spec]})]
        assert found[0] == found[1]
        quick, planned = [(c.plan, c.keys_examined, c.documents) for c in commands]
        assert quick == planned
