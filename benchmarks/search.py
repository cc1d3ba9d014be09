"""Search, on mongoemu alone, since mongod has none. Each query asks for the ten best hits."""

import random
import time
from itertools import accumulate
from statistics import median

import numpy as np
from bson.binary import Binary, BinaryVectorDtype

from benchmarks.measuring import Figure, Wire
from tests.processes import server_process

WORDS = [f"w{number}" for number in range(20_000)]
FREQUENCIES = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))  # as in a language
TEXTS = {"mappings": {"dynamic": True}}
DIMENSIONS = 768
VECTORS = {
    "fields": [{"type": "vector", "path": "v", "numDimensions": DIMENSIONS, "similarity": "cosine"}]
}


def _phrase(chance, length):
    return " ".join(chance.choices(WORDS, cum_weights=FREQUENCIES, k=length))


def _texts(chance, count):
    return [{"_id": n, "t": _phrase(chance, 12), "n": n % 100} for n in range(count)]


def _index(wire, definition, kind="search"):
    index = {"type": kind, "definition": definition}
    return wire.sender([{"createSearchIndexes": "c", "indexes": [index]}])


def _query(wire, stage):
    return wire.reader_of({"aggregate": "c", "pipeline": [stage, {"$limit": 10}], "cursor": {}})


def _text(wire, chance, operator="text", **options):
    return _query(
        wire, {"$search": {operator: {"query": _phrase(chance, 3), "path": "t", **options}}}
    )


def _seconds(*steps):
    started = time.perf_counter()
    for step in steps:
        step()
    return time.perf_counter() - started


def _shown(seconds):
    return f"{seconds * 1000:,.1f} ms"


def _small(wire, chance):
    times = []
    for _ in range(6):
        wire.load("c", _texts(chance, 1000))
        times.append(_seconds(_index(wire, TEXTS), _text(wire, chance)))
    name = "index 1,000 documents, and search"
    yield Figure(name, _shown(median(times[1:])), "100 ms")
    yield Figure(f"{name}: a server's first, with its imports", _shown(times[0]), "")


def _large(wire, chance):
    wire.load("c", _texts(chance, 100_000))
    built = _seconds(_index(wire, TEXTS), _text(wire, chance))
    yield Figure("index 100,000 documents, and search", _shown(built), "")
    for name, operator, options in (
        ("text", "text", {}),
        ("phrase", "phrase", {}),
        ("fuzzy text", "text", {"fuzzy": {"maxEdits": 1}}),
    ):
        taken = median(_seconds(_text(wire, chance, operator, **options)) for _ in range(51))
        yield Figure(f"{name} of 3 words, on 100,000", _shown(taken), "10 ms" * (name == "text"))
    updates = [{"q": {"_id": n * 999}, "u": {"t": _phrase(chance, 12)}} for n in range(51)]
    writes = [wire.sender([{"update": "c", "updates": [update]}]) for update in updates]
    taken = median(_seconds(write, _text(wire, chance)) for write in writes)
    yield Figure("an update, then text, on 100,000", _shown(taken), "10 ms")


def _vectors(wire, _):
    matrix = np.random.default_rng(1).standard_normal((20_000, DIMENSIONS), np.float32)
    packed = [Binary.from_vector(row.tolist(), BinaryVectorDtype.FLOAT32) for row in matrix]
    wire.load("c", [])
    for start in range(0, len(packed), 5000):
        documents = [{"v": each} for each in packed[start : start + 5000]]
        wire.sender([{"insert": "c", "documents": documents}])()
    _index(wire, VECTORS, "vectorSearch")()
    search = {"index": "default", "path": "v", "numCandidates": 100, "limit": 10}
    ours, bare = [], []
    for row in matrix[:51]:
        ours.append(
            _seconds(_query(wire, {"$vectorSearch": search | {"queryVector": row.tolist()}}))
        )
        bare.append(_seconds(lambda row=row: matrix @ row))
    target = f"{_shown(2 * median(bare))}, twice numpy's product"
    yield Figure(f"vector, on 20,000 of {DIMENSIONS} dimensions", _shown(median(ours)), target)


def measure(wanted):
    for name, part in (("index", _small), ("text", _large), ("vector", _vectors)):
        if wanted(name):
            with server_process() as process, Wire(process.port) as wire:
                yield from part(wire, random.Random(1))
