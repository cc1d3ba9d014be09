"""Times the same work on two servers, turn and turn about, and keeps the medians."""

import struct
import time
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import median

from bson import Binary, Int64

from mongoemu_storage.values import codec
from tests.compat.client import Client
from tests.mongod import running_mongod
from tests.processes import server_process

DB = "bench"
_SEQUENCES = ("documents", "updates", "deletes")
_WRITES = ("insert", "update", "delete", "findAndModify", "createIndexes")
_OK = b"\x01ok\0" + struct.pack("<d", 1)
_session_numbers = count(1)


@dataclass
class Row:
    group: str
    name: str
    mongod: float
    mongoemu: float
    unit: str = "s"

    @property
    def ratio(self):
        return self.mongod / self.mongoemu


@dataclass
class Figure:
    """A measurement of mongoemu alone, in words."""

    name: str
    measured: str
    target: str


@dataclass
class Work:
    """`prepare(side, round)` does what is not timed, and returns the function that is."""

    name: str
    prepare: Callable
    calls: int = 1  # in one run of that function


def resident_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) * 1024


@contextmanager
def both_servers(*flags):
    """The ports of mongod, at its fastest, and of mongoemu."""
    with ExitStack() as stack:
        mongod, _ = stack.enter_context(running_mongod(*flags))
        yield mongod, stack.enter_context(server_process(*flags)).port


def compare(group, work, sides, rounds):
    times = [[], []]
    for number in range(rounds):
        for place in (0, 1) if number % 2 else (1, 0):
            run = work.prepare(sides[place], number)
            started = time.perf_counter()
            run()
            times[place].append((time.perf_counter() - started) / work.calls)
    return Row(group, work.name, *map(median, times))


class Wire(Client):
    """Sends frames encoded beforehand, as a driver would make them, and decodes nothing."""

    def __init__(self, port):
        super().__init__(port, timeout=None)
        self.lsid = {"id": Binary(next(_session_numbers).to_bytes(16), 4)}
        self.gossip = self.run({"ping": 1})["$clusterTime"]

    def frame(self, command, sequences=_SEQUENCES, **write_concern):
        body = {name: value for name, value in command.items() if name not in sequences}
        if next(iter(command)) in _WRITES and "autocommit" not in command:
            body["writeConcern"] = {"w": 1, **write_concern}
        body |= {"lsid": self.lsid, "$clusterTime": self.gossip, "$db": DB}
        content = bytes(5) + codec.encode(body)
        for name in command.keys() & sequences:
            section = name.encode() + b"\0" + b"".join(map(codec.encode, command[name]))
            content += b"\1" + struct.pack("<i", len(section) + 4) + section
        return struct.pack("<4i", 16 + len(content), 1, 0, 2013) + content

    def exchange(self, frame):
        self.socket.sendall(frame)
        return self.reply()

    def reply(self):
        reply = self.reader.read(int.from_bytes(self.reader.read(4), "little") - 4)
        if _OK not in reply[-200:] or b"writeErrors" in reply[:200]:
            raise RuntimeError(codec.decode(reply[17:]))
        return reply

    def sender(self, commands, **options):
        frames = [self.frame(command, **options) for command in commands]

        def send():
            for frame in frames:
                self.exchange(frame)

        return send

    def reader_of(self, command):
        """Runs a command that opens a cursor, and reads that to its end."""
        frame = self.frame(command)
        collection = next(iter(command.values()))

        def read():
            reply = self.exchange(frame)
            while cursor := struct.unpack_from("<q", reply, reply.rindex(b"\x12id\0") + 4)[0]:
                reply = self.exchange(
                    self.frame({"getMore": Int64(cursor), "collection": collection})
                )

        return read

    def load(self, collection, documents, indexes=()):
        self.run({"drop": collection}, DB)
        for key in indexes:
            name = "_".join(key)
            self.exchange(
                self.frame({"createIndexes": collection, "indexes": [{"key": key, "name": name}]})
            )
        self.sender(inserts(collection, documents))()


def inserts(collection, documents, size=20_000):
    return [
        {"insert": collection, "documents": documents[start : start + size]}
        for start in range(0, len(documents), size)
    ]
