"""Seeded collections of many shapes, by name, for the benchmarks of features."""

import random
from datetime import datetime, timedelta
from functools import cache

from bson import Decimal128, Int64, ObjectId

from benchmarks.documents import CITIES, CUSTOMERS, STATES, TAGS, customers, order

SIZE = 10_000
WORDS = [f"{a}{b}{c}ing" for a in "bcdfglmprst" for b in "aeiou" for c in "bcdfglmprst"]


def object_id(number):
    return ObjectId(number.to_bytes(12))


def point(r):
    return {"type": "Point", "coordinates": [r.uniform(0, 10), r.uniform(40, 50)]}


def sale(n, r):
    return order(n, r) | {
        "price": Decimal128(f"{r.uniform(1, 1000):.2f}"),
        "items": [{"sku": r.choice(TAGS), "count": r.randrange(20)} for _ in range(3)],
        "note": " ".join(r.sample(WORDS, 6)).capitalize(),
        "at": point(r),
    }


def linked(n, r):
    """As MongoEngine and Beanie store references."""
    by = {"$ref": "customers", "$id": object_id(r.randrange(CUSTOMERS))}
    return order(n, r) | {"_id": object_id(n), "by": by}


def deep(n, r):
    value = {"v": r.randrange(1000)}
    for level in range(12):
        value = {"level": level, "d": value}
    return {"_id": n} | value


def mixed(n, r):
    k = r.randrange(1000)
    values = (k, k / 2, Int64(k), str(k), None, k > 500, [k], {"k": k}, object_id(k))
    return {"_id": f"key-{r.random()}", "v": r.choice(values)}


def reading(n, r):
    time = datetime(2024, 1, 1) + timedelta(seconds=n)
    return {"_id": n, "time": time, "sensor": r.choice(CITIES[:10]), "v": r.random()}


_SHAPES = {
    "orders": (SIZE, order),
    "sales": (SIZE, sale),
    "linked": (SIZE, linked),
    "wide": (SIZE // 10, lambda n, r: {f"f{k}": r.randrange(1000) for k in range(200)}),
    "deep": (SIZE // 2, deep),
    "large": (50, lambda n, r: {"_id": n, "text": "x" * 200_000, "list": list(range(5000))}),
    "mixed": (SIZE, mixed),
    "readings": (SIZE, reading),
    "tree": (SIZE // 5, lambda n, r: {"_id": n, "parent": n // 3, "state": r.choice(STATES)}),
}


@cache
def shaped(name):
    if name == "customers":
        return customers()
    count, make = _SHAPES[name]
    seeded = random.Random(name)
    return [make(number, seeded) for number in range(count)]
