"""The seeded documents that the benchmarks work on."""

import random
from datetime import datetime, timedelta
from functools import cache

CITIES = [f"city{n}" for n in range(50)]
TAGS = [f"tag{n}" for n in range(30)]
STATES = ["new", "paid", "sent", "done"]
CUSTOMERS = 1000


def order(number, seeded):
    """About 250 bytes."""
    return {
        "_id": number,
        "code": f"order-{number:08}",
        "customer": seeded.randrange(CUSTOMERS),
        "state": seeded.choice(STATES),
        "total": round(seeded.uniform(1, 1000), 2),
        "quantity": seeded.randrange(1, 100),
        "placed": datetime(2024, 1, 1) + timedelta(seconds=seeded.randrange(30_000_000)),
        "address": {"city": seeded.choice(CITIES), "zip": seeded.randrange(10_000, 99_999)},
        "tags": seeded.sample(TAGS, 3),
        "note": "please leave it at the door",
    }


@cache
def orders(count):
    seeded = random.Random(count)
    return [order(number, seeded) for number in range(count)]


def customers():
    return [{"_id": n, "number": n, "name": f"customer {n}"} for n in range(CUSTOMERS)]
