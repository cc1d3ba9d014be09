"""Many connections, durable writes, start-up and memory."""

import random
import selectors
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import bson

import mongoemu
from benchmarks.documents import order, orders
from benchmarks.measuring import DB, Row, Wire, Work, both_servers, compare, resident_bytes
from benchmarks.short import COMMANDS, SIZE
from tests.mongod import running_mongod
from tests.processes import server_process

_MIX = ["find by _id", "find by index", "update", "insert"]
_numbers = count(SIZE)


def _at_once(wires, commands, **write_concern):
    """One thread keeps a command under way on each connection, so the client costs little."""
    queues = {wire: iter([wire.frame(c, **write_concern) for c in commands()]) for wire in wires}

    def run():
        with selectors.DefaultSelector() as selector:
            for wire, frames in queues.items():
                selector.register(wire.socket, selectors.EVENT_READ, wire)
                wire.socket.sendall(next(frames))
            while selector.get_map():
                for key, _ in selector.select():
                    key.data.reply()
                    if frame := next(queues[key.data], None):
                        key.fileobj.sendall(frame)
                    else:
                        selector.unregister(key.fileobj)

    return run


def _mixed():
    def prepare(wires, number):
        seeded = random.Random(number)
        return _at_once(
            wires,
            lambda: [COMMANDS[seeded.choice(_MIX)](next(_numbers), seeded) for _ in range(200)],
        )

    with both_servers() as ports:
        sides = [[Wire(port) for _ in range(16)] for port in ports]
        for wires in sides:
            wires[0].load("c", orders(SIZE), [{"code": 1}])
        return compare("server", Work("16 connections, mixed", prepare, 16 * 200), sides, 9)


def _durable(connections):
    def prepare(wires, number):
        seeded = random.Random(number)

        def commands():
            return [
                {"insert": "c", "documents": [order(next(_numbers), seeded)]} for _ in range(100)
            ]

        return _at_once(wires, commands, j=True)

    with tempfile.TemporaryDirectory(dir=".") as folder, ExitStack() as stack:
        mongod, _ = stack.enter_context(running_mongod(folder=folder, journaled=True))
        ours = stack.enter_context(server_process("--dbpath", Path(folder, "ours"))).port
        sides = [[Wire(port) for _ in range(connections)] for port in (mongod, ours)]
        work = Work(f"durable insert, {connections} at once", prepare, connections * 100)
        return compare("server", work, sides, 11)


def _reopen():
    """Not against mongod: against three times the time that bson takes to decode the documents."""
    documents = orders(200_000)
    data = b"".join(map(bson.encode, documents))
    with tempfile.TemporaryDirectory(dir=".") as folder:
        with mongoemu.Server(dbpath=folder) as server, Wire(server.port) as wire:
            wire.load("c", documents)
        del server

        def reopen():
            with server_process("--dbpath", folder):
                pass

        sides = [lambda: bson.decode_all(data), reopen]
        row = compare(
            "server", Work("reopen 200,000 (against 3 decodings)", lambda side, _: side), sides, 3
        )
    row.mongod *= 3
    return row


@contextmanager
def _our_server():
    with server_process() as process:
        yield process.port, process


def _start_and_idle():
    seconds, memory = [[], []], [[], []]
    for _ in range(5):
        for place, start in enumerate((running_mongod, _our_server)):
            started = time.perf_counter()
            with start() as (port, process), Wire(port) as wire:
                assert wire.run({"insert": "c", "documents": [{}]}, DB)["n"] == 1
                seconds[place].append(time.perf_counter() - started)
                time.sleep(1)
                memory[place].append(resident_bytes(process))
    yield Row("server", "start to first write", *map(median, seconds))
    yield Row("server", "memory when idle", *map(median, memory), unit="B")


def measure(wanted):
    if wanted("16 connections, mixed"):
        yield _mixed()
    for connections in (1, 16):
        if wanted(f"durable insert, {connections} at once"):
            yield _durable(connections)
    if wanted("reopen"):
        yield _reopen()
    if wanted("start to first write, memory when idle"):
        yield from _start_and_idle()
