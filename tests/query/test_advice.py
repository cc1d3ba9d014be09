"""Each index that is proposed for a slow query does serve it."""

import json
import re

import pytest


def findings(server, action):
    server._call("watching.slow_queries.begin")
    action()
    return server._call("watching.slow_queries.finish").findings


@pytest.fixture
def things(client):
    documents = ({"a": n, "b": n, "c": str(n), "x": [n, 1], "y": [{"z": n}]} for n in range(9))
    client.test.things.insert_many(documents)
    return client.test.things


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"filter": {"b": {"$gt": 1}, "a": 1}, "sort": [("c", -1)]}, "{ a: 1, c: -1, b: 1 }"),
        ({"sort": [("a", 1), ("b", -1)]}, "{ a: 1, b: -1 }"),
        ({"filter": {"$or": [{"a": 1}, {"b": 2}]}}, "{ a: 1 } and { b: 1 }"),
        ({"filter": {"y": {"$elemMatch": {"z": 1}}}}, "{ y.z: 1 }"),
        ({"filter": {"a": {"$in": [1, 2]}}}, "{ a: 1 }"),
        ({"filter": {"x": 1, "y.z": 1}}, "{ x: 1 }"),
        (
            {"filter": {"c": "a"}, "collation": {"locale": "fr"}},
            "{ c: 1 } with the query's collation",
        ),
    ],
)
def test_a_proposed_index_ends_the_finding(server, things, query, expected):
    (finding,) = findings(server, lambda: list(things.find(**query)))
    assert finding.remedy == expected
    for key in re.findall(r"\{.*?\}", expected):
        fields = json.loads(re.sub(r"([\w.]+):", r'"\1":', key))
        options = {"collation": query["collation"]} if "collation" in query else {}
        things.create_index(list(fields.items()), **options)
    assert findings(server, lambda: list(things.find(**query))) == []


@pytest.mark.parametrize(
    "query", [{"$expr": {"$gt": ["$a", "$b"]}}, {"x": {"$size": 2}}, {"$nor": [{"a": 1}, {"b": 1}]}]
)
def test_nothing_is_proposed_where_no_index_would_serve(server, things, query):
    (finding,) = findings(server, lambda: list(things.find(query)))
    assert (finding.problem, finding.remedy) == ("collection scan", "")
