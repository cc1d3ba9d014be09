"""An index changes how records are found, never which, nor their order under a sort."""

import random
from datetime import datetime

import pytest
from bson import Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex

from mongoemu.query.collation import parse_collation
from mongoemu.query.context import Context
from mongoemu.query.filters import compile_filter
from mongoemu.query.indexes import make_index
from mongoemu.query.planner import Query, plan_query
from mongoemu.query.planner.counting import partial_counts
from mongoemu_storage.catalog import Catalog, new_uuid
from mongoemu_storage.collection import Collection
from mongoemu_storage.log.changelog import ChangeLog
from mongoemu_storage.log.clock import Clock
from mongoemu_storage.log.entries import Source
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.transactions.transaction import Transaction
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import order_key

NAMESPACE = Namespace("db", "c")
CONTEXT = Context(None, NAMESPACE)
CASELESS = {"locale": "en", "strength": 2}
PATHS = ["a", "a", "a", "b", "b", "c", "a.x", "a.x", "a.y", "a.0", "a.x.y", "a.0.x"]
COMMON = [0, 1, 2, 3, "a", "ab", "B", "b", None]
RARE = [
    *(1.0, 2.5, Int64(2), Decimal128("1.5"), float("nan"), float("-inf"), "", "é", True, False),
    *(b"x", datetime(2020, 1, 1), ObjectId(bytes(12)), MinKey(), MaxKey()),
]


class Chance(random.Random):
    def scalar(self):
        return self.choice(COMMON if self.random() < 0.8 else RARE)

    def value(self, arrays, depth=0):
        roll = self.random() * (1 + depth)
        if roll < 0.25 and depth < 3:
            return {name: self.value(arrays, depth + 1) for name in "xy" if self.random() < 0.7}
        if roll < 0.5 and depth < 3 and arrays:
            return [self.value(arrays, depth + 1) for _ in range(self.randrange(4))]
        return self.scalar()

    def document(self, array_fields):
        return {name: self.value(name in array_fields) for name in "abc" if self.random() < 0.85}

    def operand(self):
        return self.scalar() if self.random() < 0.85 else self.value(True)

    def test(self, depth=0):
        makers = [
            *[lambda: {"$eq": self.operand()}] * 3,
            *[lambda: {self.choice(["$lt", "$lte", "$gt", "$gte", "$ne"]): self.operand()}] * 3,
            lambda: {"$gte": self.scalar(), "$lt": self.scalar()},
            lambda: {self.choice(["$in", "$in", "$nin"]): [self.operand() for _ in range(3)]},
            lambda: {"$exists": self.random() < 0.5},
            lambda: {"$type": self.choice(["number", "string", "array", "null", "object", "int"])},
            lambda: {"$regex": self.choice(["^a", "^ab?", "b", "^a.", "^a|b", "^"])},
            lambda: {"$mod": [2, 0]},
            lambda: {"$not": self.test(depth + 1)},
            lambda: {"$elemMatch": self.test(depth + 1)},
            lambda: {"$elemMatch": {n: self.test(depth + 1) for n in self.sample("xy", 2)[depth:]}},
        ]
        return self.choice(makers if depth < 2 else makers[:-3])()

    def filter(self, paths, depth=0):
        spec = {self.choice(paths): self.test() for _ in range(self.choice([1, 1, 2, 3]))}
        roll = self.random() * (1 + 3 * depth)
        if roll < 0.25:
            clauses = [self.filter(paths, depth + 1) for _ in range(2)]
            return (spec if roll < 0.1 else {}) | {self.choice(["$or", "$or", "$and"]): clauses}
        if roll < 0.3 and "0" not in (path := self.choice(paths)):
            operator = self.choice(["$eq", "$lt", "$gte"])
            return {"$expr": {operator: [f"${path}", {"$literal": self.scalar()}]}}
        return spec

    def pattern(self, paths):
        return {self.choice(paths): self.choice([1, -1]) for _ in range(self.randint(1, 3))}

    def index(self):
        pattern = self.pattern(PATHS)
        options = [
            *[{}] * 6,
            {"sparse": True},
            {"collation": parse_collation(CASELESS).spec},
            {"partialFilterExpression": {"b": self.choice([{"$gt": 0}, {"$exists": True}, 1])}},
            {"key": pattern | {self.choice("bc"): "hashed"}},
            {"key": self.choice([{"$**": 1}, {"a.$**": -1}, {"c": 1, "a.$**": 1}])},
            {"key": {"$**": 1}, "wildcardProjection": {"a.x": self.randrange(2)}},
        ]
        return {"key": pattern} | self.choice(options)


def make_collection(*specs):
    log = ChangeLog(Clock())
    specs = [{"key": {"_id": 1}, "name": "_id_"}, *specs]
    indexes = [make_index({"name": f"index{n}", **spec}, NAMESPACE) for n, spec in enumerate(specs)]
    collection = Collection(Source(NAMESPACE, new_uuid(), {}), tuple(indexes), log)
    catalog = Catalog(log)
    catalog.add(collection)
    return collection, catalog


def insert(table, documents):
    table.insert([codec.encode(document) for document in documents], documents)


def replace(table, record, fields):
    document = {"_id": record.document["_id"], **fields}
    table.replace(record, codec.encode(document), document, None)


def plan(table, spec, context=CONTEXT, **options):
    return plan_query(table, Query(compile_filter(spec, context), context, **options))


def found(table, spec, **options):
    return [record for batch in plan(table, spec, **options).batches() for record in batch]


def churn(chance, table, ids, array_fields):
    """Write each of the documents at random. An index may refuse a version."""
    for number in ids:
        fields = chance.document(array_fields)
        try:
            if not (records := found(table, {"_id": number})):
                insert(table, [{"_id": number, **fields}])
            elif chance.random() < 0.3:
                table.delete(records[0])
            else:
                replace(table, records[0], fields)
        except MongoError as error:
            assert error.code in (171, 16766, 7246301)


def check_random_queries(seed, count):
    chance = Chance(seed)
    specs = [chance.index() for _ in range(chance.randint(1, 3))]
    array_fields = chance.choice(["", "a", "a", "ab"])
    table, catalog = collection, _ = make_collection(*specs)
    churn(chance, table, [*range(40), *range(10)], array_fields)
    if seed % 2:
        table = Transaction(catalog, None).table(NAMESPACE)
        churn(chance, table, range(0, 50, 3), array_fields)
        churn(chance, collection, range(1, 50, 3), array_fields)
    paths = [path for spec in specs for path in spec["key"] if "$" not in path] * 6 + PATHS
    for _ in range(count):
        spec = chance.filter(paths)
        sort = chance.pattern([p for p in paths if "0" not in p]) if chance.random() < 0.4 else None
        context = Context(None, NAMESPACE, parse_collation(chance.choice([None, None, CASELESS])))
        query = Query(compile_filter(spec, context), context, sort)
        try:
            expected = found(table, spec, context=context, sort=sort, hint={"$natural": 1})
        except MongoError:  # a sort on parallel arrays
            continue
        sizes = iter(lambda: chance.choice([1, 2, 50]), None)
        actual = [record for batch in plan_query(table, query).batches(sizes) for record in batch]
        case = f"{specs} {spec} {sort} {context.collation and CASELESS}"
        assert sorted(r.id for r in actual) == sorted(r.id for r in expected), case
        assert sum(partial_counts(plan(table, spec, context))) == len(expected), case
        if sort:
            assert sort_keys(query, actual) == sort_keys(query, expected), case


def sort_keys(query, records):
    columns = query.sort.columns([record.document for record in records])
    return [[order_key(value, query.context.collator) for value in column] for column in columns]


@pytest.mark.parametrize("first_seed", range(0, 60, 20))
def test_indexes_never_change_the_answer(first_seed):
    for seed in range(first_seed, first_seed + 20):
        check_random_queries(seed, 30)


def test_a_record_that_writes_move_ahead_is_returned_once():
    table, _ = make_collection({"key": {"a": 1}})
    insert(table, [{"_id": n, "a": n} for n in range(500)])
    seen = []
    for batch in plan(table, {"a": {"$gte": 0}}).batches():
        for record in batch:
            seen.append(record.document["_id"])
            replace(table, record, {"a": record.document["a"] + 1000})
    assert seen == list(range(500))


@pytest.mark.parametrize("values", [3, 400, 5000])
def test_a_distinct_scan_finds_each_value_once_however_often_it_repeats(values):
    table, _ = make_collection({"key": {"a": -1, "b": 1}})
    insert(table, [{"_id": n, "a": n % values, "b": n % 7} for n in range(3000)])
    query = Query(compile_filter({}, CONTEXT), CONTEXT)
    query.distinct = "a"
    chosen = plan_query(table, query)
    seen = [record.document["a"] for batch in chosen.batches() for record in batch]
    assert seen == list(range(min(values, 3000)))[::-1]
    assert chosen.keys_examined <= 4 * values


def test_exact_bounds_are_doubted_once_an_array_arrives():
    table, _ = make_collection({"key": {"a": 1}})
    insert(table, [{"_id": n, "a": n} for n in range(100)])
    batches = plan(table, {"a": {"$ne": 0}}).batches()
    next(batches)
    insert(table, [{"_id": "array", "a": [0, 99]}])
    assert "array" not in [record.document["_id"] for batch in batches for record in batch]


def test_keys_come_in_order_when_writes_interrupt_their_first_ordering():
    chance = random.Random(1)
    table, _ = make_collection({"key": {"a": -1}})
    insert(table, [{"_id": n, "a": chance.random()} for n in range(5000)])
    batches = plan(table, {}, sort={"a": 1}).batches()
    assert next(batches) == []
    for record in found(table, {})[::7]:
        replace(table, record, {"a": chance.random()})
    values = [record.document["a"] for batch in batches for record in batch]
    assert values == sorted(record.document["a"] for record in found(table, {}))


def test_a_key_shared_by_very_many_records_is_read_from_either_end():
    table, _ = make_collection({"key": {"a": 1, "b": 1}})
    insert(table, [{"_id": n, "a": 1, "b": 1} for n in range(9000)])
    for record in found(table, {"a": 1, "b": 1}, limit=100):
        table.delete(record)
    ids = list(range(100, 9000))
    assert [r.document["_id"] for r in found(table, {"a": 1})] == ids
    assert [r.document["_id"] for r in found(table, {"a": 1}, sort={"b": -1})] == ids[::-1]


@pytest.mark.parametrize(
    ("spec", "options", "most_keys"),
    [
        ({"a": 3}, {"limit": 1}, 1),
        ({"b": {"$in": [5, 7]}}, {}, 2),
        ({"a": 3, "b": {"$lt": 20}}, {}, 2),
        ({"$or": [{"_id": 1}, {"b": 2}]}, {}, 2),
        ({"s": Regex("^199")}, {}, 11),
        ({"$expr": {"$eq": ["$b", 4]}}, {}, 1),
        ({}, {"sort": {"b": -1}, "limit": 5}, 5),
        ({"a": {"$in": [1, 2]}}, {"sort": {"b": 1}, "limit": 5}, 100),
    ],
)
def test_a_selective_query_reads_few_keys(spec, options, most_keys):
    table, _ = make_collection({"key": {"a": 1, "b": 1}}, {"key": {"b": 1}}, {"key": {"s": 1}})
    insert(table, [{"_id": n, "a": n % 10, "b": n, "s": str(n)} for n in range(2000)])
    chosen = plan(table, spec, **options)
    assert any(list(chosen.batches()))
    assert not chosen.scans_collection and not chosen.blocking_sort
    assert chosen.documents_examined <= chosen.keys_examined <= most_keys
