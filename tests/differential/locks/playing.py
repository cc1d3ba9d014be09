"""Plays a mix on a server, and tells how each step ended and which step it had to wait for."""

import select
import time
import uuid
from contextlib import ExitStack

from bson import Binary, Int64

from tests.compat.client import Client
from tests.differential.locks import mixes

_MOST_WAITING = 2  # with more, the order in which mongod resumes them is mostly a race
_PATIENCE_SECONDS = 60


def outcome(reply):
    if error := next(iter(reply.get("writeErrors", ())), None if reply["ok"] else reply):
        return " ".join((f"error {error['code']}", *reply.get("errorLabels", ())))
    if "cursor" in reply:
        return str(sorted(map(str, reply["cursor"]["firstBatch"]))).replace('"', "")
    count = reply.get("lastErrorObject", reply).get("n")
    return "ok" if count is None else f"n={count}"


class Player:
    """`are_stuck(db, count)` tells whether that many commands wait, and nothing else runs."""

    def __init__(self, port, are_stuck):
        self._port = port
        self._are_stuck = are_stuck

    def play(self, steps):
        self._db = f"mix{uuid.uuid4().hex}"
        self._sessions, self._waiting = {}, {}
        self._outcomes = ["skipped"] * len(steps)
        with ExitStack() as clients:
            main = clients.enter_context(Client(self._port))
            for command in mixes.set_up():
                assert main.run(command, self._db)["ok"]
            for number, step in enumerate(steps):
                who, action, name = step.split()
                command = mixes.command(action, name, self._db, number)
                if who != mixes.PLAIN:
                    reply = main.run(command | self._transaction(who, action), self._db)
                    self._outcomes[number] = outcome(reply)
                elif len(self._waiting) < _MOST_WAITING:
                    client = clients.enter_context(Client(self._port))
                    client.send(command | {"comment": self._db}, self._db)
                    self._waiting[client.socket] = client, number
                self._settle(number)
            assert not self._waiting, f"still waiting after {steps}"
            main.run({"dropDatabase": 1}, self._db)
        return self._outcomes

    def _transaction(self, who, action):
        fields = {"txnNumber": Int64(1), "autocommit": False}
        if who not in self._sessions:
            self._sessions[who] = {"id": Binary(uuid.uuid4().bytes, 4)}
            fields["startTransaction"] = True
        fields["lsid"] = self._sessions[who]
        if action in ("commit", "abort"):
            del self._sessions[who]
        return fields

    def _settle(self, now):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._waiting:
            assert time.monotonic() < deadline, "a command neither ends nor waits"
            answered, _, _ = select.select(self._waiting, (), (), 0.002)
            for socket in answered:
                client, number = self._waiting.pop(socket)
                delay = "" if number == now else f" after step {now}"
                self._outcomes[number] = outcome(client.receive()) + delay
            if not answered and self._are_stuck(self._db, len(self._waiting)):
                return


def mongoemu_player(server):
    def asleep(node):
        return [operation.is_asleep for operation in node.operations.values()]

    def are_stuck(db, count):
        return server._call(asleep) == [True] * count

    return Player(server.port, are_stuck)


def mongod_player(port, observer):
    def is_stuck(row):
        return row.get("waitingForLock") or row.get("writeConflicts")

    def look(db, count):
        rows = observer.run({"currentOp": 1, "active": True}, "admin")["inprog"]
        builds = [row for row in rows if row["desc"].startswith("IndexBuildsCoordinator")]
        own = [
            row for row in rows if row["desc"].startswith("conn") and db in str(row.get("command"))
        ]
        # A command may wait for an index build, which waits for the lock in its own thread.
        stuck = all(map(is_stuck, builds)) if builds else all(map(is_stuck, own))
        return len(own) == count and stuck

    def are_stuck(db, count):
        # A write that met a conflict sleeps for up to 100 ms before it tries again.
        return all(time.sleep(pause) or look(db, count) for pause in (0, 0.03, 0.12))

    return Player(port, are_stuck)
