"""What a replica set of three costs beside a single server, and what its controls take."""

import random
import time
from contextlib import ExitStack
from itertools import count
from statistics import median

import mongoemu
from benchmarks.documents import orders
from benchmarks.measuring import DB, Figure, Wire, Work, compare, resident_bytes
from benchmarks.short import CALLS, COMMANDS, ROUNDS, SIZE
from tests.processes import server_process

_FLAGS = (), ("--members", 3)
_numbers = count()


def _beside_one(name, row, unit, scale, target=""):
    figures = (f"{each * scale:,.0f} {unit}" for each in (row.mongoemu, row.mongod))
    return Figure(name, "{}; one member: {}".format(*figures), target)


def _start(name):
    def prepare(flags, _):
        def start():
            with server_process(*flags):
                pass

        return start

    row = compare("members", Work(name, prepare), _FLAGS, 15)
    return _beside_one(name, row, "ms", 1e3, "50 ms more")


def _short_commands(wanted):
    def prepare(name, wire, number):
        seeded = random.Random(number)
        return wire.sender([COMMANDS[name](next(_numbers), seeded) for _ in range(CALLS)])

    with ExitStack() as stack:
        processes = [stack.enter_context(server_process(*flags)) for flags in _FLAGS]
        wires = [stack.enter_context(Wire(each.port)) for each in processes]
        for wire in wires:
            wire.load("c", orders(SIZE), [{"code": 1}])
        if wanted(name := f"memory with {SIZE:,} documents"):
            one, three = (resident_bytes(process) / 1e6 for process in processes)
            yield Figure(name, f"{three:.0f} MB; one member: {one:.0f} MB", "no copy")
        for name in filter(wanted, ("insert", "find by _id")):
            work = Work(name, lambda wire, number, name=name: prepare(name, wire, number), CALLS)
            yield _beside_one(name, compare("members", work, wires, ROUNDS), "µs", 1e6)


def _failover(name, lost):
    times = []
    with mongoemu.Server(members=3, process=True) as server:
        with Wire(server.port) as wire:
            wire.load("c", orders(SIZE))
        for _ in range(21):
            for member in server.secondaries if lost else ():
                member.pause()
            with Wire(server.primary.port) as wire:
                if lost:
                    insert = {"insert": "c", "documents": [{}] * lost, "writeConcern": {"w": 1}}
                    assert wire.run(insert, DB)["n"] == lost
            started = time.perf_counter()
            server.failover()
            times.append(time.perf_counter() - started)
            for member in server.secondaries:
                member.resume()
    return Figure(name, f"{median(times) * 1000:.1f} ms", "")


def measure(wanted):
    if wanted(name := "start"):
        yield _start(name)
    yield from _short_commands(wanted)
    for name, lost in (("`failover()`", 0), ("`failover()` that rolls back 1,000 inserts", 1000)):
        if wanted(name):
            yield _failover(name, lost)
