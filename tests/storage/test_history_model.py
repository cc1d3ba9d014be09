"""Random writes, drops, failed syncs and restarts, beside a model that keeps each version."""

import random
from unittest.mock import Mock

import pytest

from mongoemu.query.indexes import make_index
from mongoemu_storage.catalog import Catalog, new_uuid
from mongoemu_storage.collection import Collection
from mongoemu_storage.disk import Disk
from mongoemu_storage.log import chains
from mongoemu_storage.log.changelog import ChangeLog
from mongoemu_storage.log.clock import Clock
from mongoemu_storage.log.entries import Source
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.transactions.retries import RetryRecords
from mongoemu_storage.transactions.snapshot_reads import SnapshotReads
from mongoemu_storage.transactions.snapshots import Snapshot
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError

NAMES = [Namespace("a", "c"), Namespace("a", "d")]
KEYS = range(3)


def find(table, key):
    by_id = table.collection.indexes[0]
    return table.lookup(by_id, next(iter(by_id.keys_of({"_id": key}))))


def contents(table):
    return None if table is None else [record.raw for batch in table.scan() for record in batch]


class Store:
    def __init__(self, seed):
        self.seeded = random.Random(seed)
        self.images = {}  # by time
        self.states = {}
        self.start()

    def start(self):
        self.log = ChangeLog(Clock())
        self.log.set_limit(150_000)
        self.catalog = Catalog(self.log)

    def state(self):
        return [contents(self.catalog.get(name)) for name in NAMES]

    def change(self):
        seeded = self.seeded
        name, other = seeded.sample(NAMES, 2)
        collection, roll = self.catalog.get(name), seeded.random()
        if collection is None:
            index = make_index({"v": 2, "key": {"_id": 1}, "name": "_id_"}, name)
            self.catalog.add(Collection(Source(name, new_uuid(), {}), (index,), self.log))
        elif roll < 0.02:
            self.catalog.drop(collection)
        elif roll < 0.04:
            self.catalog.rename(collection, other)
        else:
            self.write(collection, seeded.choice(KEYS))
        self.states[self.log.time] = self.state()

    def write(self, collection, key):
        seeded, (old, *_) = self.seeded, [*find(collection, key), None]
        bulk = seeded.randbytes(seeded.choice([10, 5000, 5000]))
        if old is not None and seeded.random() < 0.85:
            bulk = old.document["bulk"]
        document = {"_id": key, "text": seeded.randbytes(seeded.randrange(4, 9)), "bulk": bulk}
        raw = codec.encode(document)
        if old is None:
            collection.insert([raw], [document])
        elif seeded.random() < 0.1:
            collection.delete(old)
            raw = None
        else:
            collection.replace(old, raw, document, seeded.choice([None, {"u": {"text": ""}}]))
        self.images[self.log.time] = old and old.raw, raw, codec.encode({"_id": key})

    def check_log(self):
        assert self.log.bytes == sum(change.size() for change in self.log.changes)
        for change in self.log.changes:
            if change.record_id:
                assert (change.before, change.after, change.key) == self.images[change.time]

    def check(self, snapshot):
        """Reads by `_id` come first, as they correct only what they find."""
        for name, expected in zip(NAMES, self.states[snapshot.time]):
            table, key = snapshot.table(name), self.seeded.choice(KEYS)
            if table is not None:
                wanted = [raw for raw in expected if codec.decode(raw)["_id"] == key]
                assert [record.raw for record in find(table, key)] == wanted
            if table is None or self.seeded.random() < 0.3:
                assert contents(table) == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_disk_gives_back_every_version(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(chains, "_SHORTEST_CUT", 4)
    store, stored = Store(seed), [None, None]
    for _ in range(25):
        disk = Disk(tmp_path, store.catalog, RetryRecords(), make_index, lambda _: None)
        store.log.on_append = lambda: None
        assert store.state() == stored
        store.check_log()
        for _ in range(4):
            for _ in range(store.seeded.randrange(1, 14)):
                store.change()
            disk.stage()
            if store.seeded.random() < 0.25:
                disk.undo()
            else:
                stored = store.state()
                disk.sync()
                disk.confirm()
            assert store.state() == stored
            store.check_log()
        disk.close()
        store.start()


@pytest.mark.parametrize("seed", range(4))
def test_a_snapshot_that_advances_shows_each_time_as_it_was(seed):
    store = Store(seed)
    store.change()
    snapshot = Snapshot(store.catalog)
    for _ in range(300):
        for _ in range(store.seeded.randrange(5)):
            store.change()
        later = [time for time in store.states if time >= max(snapshot.time, store.log.floor)]
        snapshot.advance(store.seeded.choice(later[:5]))
        store.check(snapshot)


@pytest.mark.parametrize("seed", range(4))
def test_reads_that_come_back_to_a_time_see_the_same(seed):
    store, answered = Store(seed), 0
    reads = SnapshotReads(store.catalog)
    for _ in range(600):
        store.change()
        times = list(store.states)
        snapshot = reads.open(times[(len(times) - 1) // 20 * 20], 300)
        try:
            store.check(snapshot)
            answered += 1
        except MongoError as error:
            assert error.code == codes.SnapshotUnavailable
        snapshot.close()
    assert answered > 200


def test_reads_by_id_at_one_time_go_over_the_log_once_and_decode_only_their_own(monkeypatch):
    store = Store(0)
    store.log.set_limit(10**8)
    store.change()
    (collection,) = store.catalog
    for key in range(100):
        store.write(collection, key)
    time, reads = store.log.time, SnapshotReads(store.catalog)
    originals = contents(collection)
    for record in list(collection.records.heap):
        collection.replace(record, codec.encode(record.document | {"n": 1}), record.document, None)
    decode, between = Mock(wraps=codec.decode), store.log.between
    looked_at = []
    monkeypatch.setattr(codec, "decode", decode)
    monkeypatch.setattr(store.log, "between", lambda a, b: looked_at.append(b - a) or between(a, b))
    for key in range(10):
        snapshot = reads.open(time, 300)
        assert find(snapshot.table(collection.namespace), key)[0].raw == originals[key]
        snapshot.close()
    assert decode.call_count == 10
    assert sum(looked_at) < 200
