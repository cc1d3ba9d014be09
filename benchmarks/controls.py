"""What the controls of a server in a child process cost the test that uses them."""

import time
from functools import partial
from statistics import median

import mongoemu
from benchmarks.documents import orders
from benchmarks.measuring import DB, Figure, Wire

CALLS = 201


def _figure(name, run, calls=CALLS):
    times = []
    for _ in range(calls):
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return Figure(name, f"{median(times) * 1000:.2f} ms", "")


def _start_and_stop():
    with mongoemu.Server(process=True):
        pass


def _write(wire):
    return wire.run({"insert": "c", "documents": [{}]}, DB)


def _isolated(server, wire):
    with server.isolated():
        _write(wire)


def _restore(server, wire):
    _write(wire)
    server.restore()


def _fail(server, wire):
    server.fail("insert")
    assert not _write(wire)["ok"]


def _record(server, wire):
    with server.commands() as commands:
        _write(wire)
    assert len(commands) == 1


def _outage(server, _):
    with server.outage():
        pass


USES = {
    "an insert in `isolated()`": _isolated,
    "an insert, then `restore()`": _restore,
    "`fail()`, then an insert": _fail,
    "an insert in `commands()`": _record,
    "`advance_clock()`": lambda server, _: server.advance_clock(1),
    "an empty `outage()`": _outage,  # the last, as it ends the connection
}


def measure(wanted):
    if wanted(name := "start and stop"):
        yield _figure(name, _start_and_stop, 5)
    if names := list(filter(wanted, USES)):
        with mongoemu.Server(process=True) as server, Wire(server.port) as wire:
            wire.load("c", orders(20_000), [{"code": 1}])
            server.snapshot()
            for name in names:
                yield _figure(name, partial(USES[name], server, wire))
