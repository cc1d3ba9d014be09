"""Sorts of more documents than recorded cases can hold."""

from random import Random

import pytest

from mongoemu.query.accumulators.keys import sort_keys
from mongoemu.query.context import Context
from mongoemu.query.sorting import compile_sort
from mongoemu_storage.namespaces import Namespace

_random = Random(1)
DOCUMENTS = [
    {"n": n, "few": _random.randrange(5), "mixed": _random.choice([None, "x", _random.random()])}
    for n in range(26_000)
]
PATTERNS = [{"n": -1}, {"few": -1}, {"mixed": 1}, {"few": 1, "mixed": -1}]


def run(pattern, documents, limit=0):
    sort = compile_sort(pattern, Context(None, Namespace("db", "c")))
    batches = (documents[start : start + 500] for start in range(0, len(documents), 500))
    return sort, list(sort.batches(batches, list, limit))


def joined(batches):
    return [document for batch in batches for document in batch]


@pytest.mark.parametrize("pattern", PATTERNS[1:3])
def test_large_sort_is_stable(pattern):
    sort, batches = run(pattern, DOCUMENTS)
    assert joined(batches) == sorted(DOCUMENTS, key=lambda each: sort_keys(sort, None, [each]))


def test_large_sort_yields_while_it_orders():
    _, batches = run({"n": -1}, DOCUMENTS)
    assert batches.count([]) > len(DOCUMENTS) // 500 + 4


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("limit", [1, 7, 900])
def test_limit_keeps_the_best(pattern, limit):
    documents = DOCUMENTS[:3000]
    sort, batches = run(pattern, documents, limit)
    best = joined(batches)
    assert sort_keys(sort, None, best) == sorted(sort_keys(sort, None, documents))[:limit]
    assert len({document["n"] for document in best}) == limit
