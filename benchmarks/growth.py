"""How mongoemu alone bears size: memory, scaling, and the wait for `ping` beside a large job."""

import multiprocessing
import random
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import bson

from benchmarks import bulk, short
from benchmarks.documents import order, orders
from benchmarks.measuring import DB, Figure, Wire, inserts, resident_bytes
from tests.processes import server_process

LARGE = 200_000
SHAPES = {
    "orders": order,
    "tiny": lambda n, _: {"_id": bson.ObjectId(), "n": n},
    "wide": lambda n, r: {"_id": f"key{n}", **{f"f{i}": r.randrange(9999) for i in range(60)}},
    "nested": lambda n, r: {"_id": n, "lines": [{"sku": r.randrange(9999)} for _ in range(20)]},
}
JOBS = {
    "scan": bulk.reading(bulk.READS["scan, array"]),
    "read all": bulk.reading(bulk.READS["read all"]),
    "sort": bulk.reading(lambda _: bulk.find({}, sort={"state": 1, "total": -1})),
    "$group": bulk.reading(bulk.READS["$group, many groups"]),
    "distinct": bulk.reading(lambda _: {"distinct": "c", "key": "code"}),
    "index build": bulk.tasks(LARGE)["index build"],
    "update many": bulk.tasks(LARGE)["update many"],
    "insert 100,000": lambda wire, n: wire.sender(inserts(f"a{n}", orders(LARGE), 100_000)[:1]),
    "insert 60,000 in the body": lambda wire, n: wire.sender(
        inserts(f"b{n}", orders(LARGE), 60_000)[:1], sequences=()
    ),
}


@contextmanager
def _server():
    with server_process() as process, Wire(process.port) as wire:
        yield process, wire


def _memory(name, make):
    seeded = random.Random(1)
    documents = [make(number, seeded) for number in range(50_000)]
    size = len(bson.encode(documents[-1]))
    batched, singly = (_bytes_each(documents, at_once) for at_once in (20_000, 1))
    measured = f"{batched:,.0f} B; {singly:,.0f} B if inserted singly"
    return Figure(name, measured, f"{12 * size + 500:,} B for {size} B of BSON")


def _bytes_each(documents, at_once):
    with _server() as (process, wire):
        wire.load("first", documents[:10])
        before = resident_bytes(process)
        wire.sender(inserts("c", documents, at_once))()
        wire.reader_of(bulk.find({"_id": {"$exists": False}}))()
        return (resident_bytes(process) - before) / len(documents)


def _flatness(name, commands):
    """Memory after each of five runs of the commands."""
    with _server() as (process, wire):
        wire.load("c", orders(1))
        run = wire.sender(commands)
        sizes = []
        for _ in range(5):
            run()
            sizes.append(f"{resident_bytes(process) / 1e6:.0f}")
    return Figure(name, f"{', '.join(sizes)} MB", "flat")


def _cycle():
    index = {"createIndexes": "t", "indexes": [{"key": {"code": 1}, "name": "i"}]}
    return [index, *inserts("t", orders(20)), {"find": "t", "batchSize": 50}, {"drop": "t"}]


def _increments():
    return {"update": "c", "updates": [{"q": {"_id": 0}, "u": {"$inc": {"quantity": 1}}}] * 1000}


def _seconds(run):
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def _scaling(wanted):
    def calls(name):
        make = short.COMMANDS[name]
        return lambda wire, n: wire.sender(make(n, random.Random(n + i)) for i in range(500))

    works = {name: (calls(name), "1") for name in ("find by _id", "find by index", "update")}
    works["scan"] = JOBS["scan"], "10"
    if not any(wanted(f"ten times the data: {name}") for name in works):
        return
    with _server() as (_, small), _server() as (_, large):
        small.load("c", orders(LARGE // 10), [{"code": 1}])
        large.load("c", orders(LARGE), [{"code": 1}])
        for name, (prepare, target) in works.items():
            ratios = [_seconds(prepare(large, n)) / _seconds(prepare(small, n)) for n in range(9)]
            yield Figure(f"ten times the data: {name}", f"{median(ratios):.1f} times", target)


def _snapshot_reads(wire, size, written):
    """200 reads by `_id` at a time after which `written` has had `size` updates."""
    for name in {"c", written}:
        wire.load(name, orders(size))
    concern = {"level": "snapshot"}
    reply = wire.run({**bulk.find({"_id": 0}), "readConcern": concern}, DB)
    concern["atClusterTime"] = reply["cursor"]["atClusterTime"]
    everything = {"q": {}, "u": {"$inc": {"n": 1}}, "multi": True}
    wire.sender([{"update": written, "updates": [everything]}])()
    return wire.sender({**bulk.find({"_id": n}), "readConcern": concern} for n in range(200))


def _creations(wire, size, namespace_of):
    def create():
        for db, name in map(namespace_of, range(size)):
            wire.run({"create": name}, db)

    return create


# Each has its smaller size, whether it runs on disk, the work, and the ratio to aim for.
GROWING = {
    "snapshot reads, writes elsewhere": (5000, False, partial(_snapshot_reads, written="d"), "1"),
    "snapshot reads, writes beside": (5000, False, partial(_snapshot_reads, written="c"), "1"),
    "collections on disk": (
        300,
        True,
        partial(_creations, namespace_of=lambda n: ("test", f"c{n}")),
        "10",
    ),
    "databases": (500, False, partial(_creations, namespace_of=lambda n: (f"d{n}", "c")), "10"),
}


def _server_seconds(size, on_disk, prepare):
    """The server's CPU time, which waiting for the disk does not blur."""
    with (
        TemporaryDirectory() as folder,
        server_process(*["--dbpath", folder] * on_disk) as process,
        Wire(process.port) as wire,
    ):
        wire.run({"create": "first"})
        run, schedule = prepare(wire, size), Path(f"/proc/{process.pid}/schedstat")
        before = int(schedule.read_text().split()[0])
        run()
        return (int(schedule.read_text().split()[0]) - before) / 1e9


def _growing(wanted):
    for work, (size, on_disk, prepare, target) in GROWING.items():
        if wanted(name := f"ten times the size: {work}"):
            small, large = (_server_seconds(n, on_disk, prepare) for n in (size, 10 * size))
            yield Figure(name, f"{large / small:.1f} times, from {small * 1000:.0f} ms", target)


def _ping(port, pipe):
    """In a process of its own, so that the job's client cannot delay it."""
    with Wire(port) as wire:
        ping = wire.sender([{"ping": 1}])
        while pipe.recv():
            pipe.send("started")
            worst = 0
            while not pipe.poll(0.002):
                worst = max(worst, _seconds(ping))
            pipe.recv()
            pipe.send(worst)


def _pings(wanted):
    jobs = {name: job for name, job in JOBS.items() if wanted(f"worst ping: {name}")}
    if not jobs:
        return
    with _server() as (process, wire):
        pipe, theirs = multiprocessing.Pipe()
        pinger = multiprocessing.Process(target=_ping, args=(process.port, theirs), daemon=True)
        pinger.start()
        wire.load("c", orders(LARGE))
        for name, prepare in jobs.items():
            waits = []
            for number in range(3):
                run = prepare(wire, number)
                pipe.send("start")
                pipe.recv()
                run()
                pipe.send("stop")
                waits.append(f"{pipe.recv() * 1000:.0f}")
            yield Figure(f"worst ping: {name}", f"{', '.join(waits)} ms", "50 ms")
        pipe.send(None)
        pinger.join()


def measure(wanted):
    for shape, make in SHAPES.items():
        if wanted(name := f"memory a document: {shape}"):
            yield _memory(name, make)
    if wanted(name := "memory over 10,000 create-fill-drop cycles"):
        yield _flatness(name, _cycle() * 2000)
    if wanted(name := "memory over a million updates of one document"):
        yield _flatness(name, [_increments()] * 200)
    yield from _scaling(wanted)
    yield from _growing(wanted)
    yield from _pings(wanted)
