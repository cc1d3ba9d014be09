import gc
import subprocess
import sys
import weakref

import pytest

GROUP = {"$group": {"_id": "$a", "n": {"$sum": 1}}}
JOIN = {"from": "c", "startWith": "$a", "connectFromField": "a", "connectToField": "_id", "as": "r"}


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize(
    "command",
    [
        {"find": "c", "filter": {"a": 1}},
        {"find": "c", "sort": {"a": 1}, "batchSize": 1},
        {"aggregate": "c", "pipeline": [{"$graphLookup": JOIN}, GROUP], "cursor": {}},
        {"aggregate": "c", "pipeline": [{"$set": {"b": {"$divide": [1, "$a"]}}}], "cursor": {}},
        {"update": "c", "updates": [{"q": {}, "u": {"$inc": {"a": 1}}, "multi": True}]},
    ],
)
def test_reference_counts_free_a_dropped_collection(server, bare, command):
    bare.run({"insert": "c", "documents": [{"_id": n, "a": n} for n in range(3)]}, "db")
    (collection,) = server._running.node.catalog
    definition = weakref.ref(collection.indexes[0].definition)
    del collection
    cursor = bare.run(command, "db").get("cursor", {}).get("id")
    if cursor:
        bare.run({"killCursors": "c", "cursors": [cursor]}, "db")
    bare.run({"drop": "c"}, "db")
    bare.run({"ping": 1})
    assert definition() is None


LONG_COMMAND = """
import gc, types, weakref
from mongoemu.server.collector import YoungPasses

class Cycle:
    def __init__(self):
        self.own = self

node, cycles = types.SimpleNamespace(operations_seen=1), weakref.WeakSet()
gc.collect()
gc.set_threshold(700, 2**31 - 1)
gc.callbacks.append(YoungPasses(node))
kept = [[] for _ in range(200_000)]
assert gc.get_freeze_count() > 100_000
for _ in range(200_000):
    cycles.add(Cycle())
assert len(cycles) < 100_000, len(cycles)
"""


def test_a_long_command_is_spared_the_collector_only_while_it_makes_no_garbage():
    subprocess.run([sys.executable, "-c", LONG_COMMAND], check=True)
