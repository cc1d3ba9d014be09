"""Seeded random histories of writes, transactions, pauses, stops and failovers, against a model.

The model is a list of commits, of which each member has a prefix. `MONGOEMU_SEEDS=N` tries more.
"""

import os
import random
from contextlib import ExitStack, suppress

import pytest
from bson import Binary, Int64

import mongoemu
from tests.compat.client import Client

ANY_MEMBER = {"$readPreference": {"mode": "nearest"}}
SESSIONS, KEYS, STEPS = 3, 4, 150


class History:
    """Every write appends its own number to some documents, so the data tells which count."""

    def __init__(self, server, dice):
        self.server, self.dice, self.members = server, dice, server.members
        self.commits = []  # (number, keys) of those that the log should have
        self.durable = set()  # the numbers that were acknowledged by a majority
        self.shown = []  # (number, key) of the stream's events
        self.written = 0
        self.last = [None] * SESSIONS  # each session's latest (number, keys, commands, time)
        self.run(0, {"insert": "c", "documents": [{"_id": key, "ns": []} for key in range(KEYS)]})
        self.cursor, self.token = None, self.watch(0, {})["postBatchResumeToken"]

    def run(self, place, command, db="test"):
        with Client(self.members[place].port) as client:
            return client.run(command, db)

    def running(self):
        return [member.place for member in self.members if member.state != "DOWN"]

    def read(self, place, **concern):
        reply = self.run(place, {"find": "c", "readConcern": concern, "maxTimeMS": 5, **ANY_MEMBER})
        if reply.get("code") == 50:  # it waits, or the machine is slow
            return None
        return {each["_id"]: each["ns"] for each in reply["cursor"]["firstBatch"]}

    def after(self, count):
        return {k: [n for n, keys in self.commits[:count] if k in keys] for k in range(KEYS)}

    def length_of(self, data):
        """How many commits a read has seen. They must be the first ones, each whole and once."""
        count = len({number for numbers in data.values() for number in numbers})
        assert data == self.after(count)
        return count

    def write(self):
        owner, self.written = self.dice.randrange(SESSIONS), self.written + 1
        number, keys = self.written, self.dice.sample(range(KEYS), self.dice.choice((1, 2)))
        session = {"lsid": {"id": Binary(bytes([owner] * 16), 4)}, "txnNumber": Int64(number)}
        updates = [{"q": {"_id": key}, "u": {"$push": {"ns": number}}} for key in keys]
        command = {"update": "c", "updates": updates, **session}
        if len(keys) == 2 and (primary := self.server.primary):
            session["autocommit"] = False
            assert self.run(primary.place, command | session | {"startTransaction": True})["ok"]
            command = {"commitTransaction": 1, "$db": "admin", **session}
        elif len(keys) == 2:
            return
        self.last[owner] = number, keys, command, None
        if "update" in command or self.dice.random() < 0.8:  # else it stays open for a while
            self.send(owner)
        else:
            self.dice.choice((self.fail_over, self.pause))()
            self.send(owner)

    def retry(self):
        if self.last[owner := self.dice.randrange(SESSIONS)]:
            self.send(owner)

    def send(self, owner):
        number, keys, command, _ = self.last[owner]
        if (primary := self.server.primary) is None:
            return
        w = self.dice.choice((1, "majority"))
        reply = self.run(primary.place, command | {"writeConcern": {"w": w, "wtimeout": 1}})
        is_applied = (number, keys) in self.commits
        if not reply["ok"]:
            assert (reply["code"], "update" in command, is_applied) == (251, False, False)
            return
        if not is_applied:
            self.commits.append((number, keys))
        if w == "majority" and "writeConcernError" not in reply:
            self.durable.add(number)
        self.last[owner] = number, keys, command, reply["operationTime"]

    def read_own_write(self):
        if (last := self.dice.choice(self.last)) and last[3] and (places := self.running()):
            level = self.dice.choice(("local", "majority"))
            data = self.read(self.dice.choice(places), level=level, afterClusterTime=last[3])
            if data is not None and last[:2] in self.commits:
                assert self.length_of(data) > self.commits.index(last[:2])

    def read_anywhere(self):
        for place in self.running():
            level = self.dice.choice(("local", "majority", "snapshot"))
            if (data := self.read(place, level=level)) is not None:
                count = self.length_of(data)
                if level != "local":
                    self.durable.update(number for number, _ in self.commits[:count])

    def watch(self, place, options):
        stages = [{"$changeStream": {"fullDocument": "updateLookup", **options}}]
        command = {"aggregate": "c", "pipeline": stages, "cursor": {}, **ANY_MEMBER}
        return self.run(place, command)["cursor"]

    def follow_stream(self, place=None):
        """It stays on its member while that lets it, and resumes on any other."""
        batch = None
        if self.cursor and place is None:
            place, number = self.cursor
            with suppress(ConnectionError):
                more = {"getMore": number, "collection": "c", "maxTimeMS": 1}
                batch = self.run(place, more).get("cursor")
            place = place if batch else None
        if batch is None and (places := self.running()):
            place = self.dice.choice(places) if place is None else place
            batch = self.watch(place, {"resumeAfter": self.token})
        if batch is None:
            return False
        self.cursor, self.token = (place, batch["id"]), batch["postBatchResumeToken"]
        events = batch.get("firstBatch", batch.get("nextBatch"))
        for event in events:
            (value,) = event["updateDescription"]["updatedFields"].values()
            number = value[-1] if type(value) is list else value
            self.shown.append((number, event["documentKey"]["_id"]))
            self.durable.update([number, *event["fullDocument"]["ns"]])
        return bool(events)

    def steer(self, control):
        with suppress(ValueError):  # the primary cannot pause, and not every member can win
            control()
        if primary := self.server.primary:
            found = self.run(primary.place, {"find": "c"})["cursor"]["firstBatch"]
            del self.commits[self.length_of({each["_id"]: each["ns"] for each in found}) :]
            assert self.durable <= {number for number, _ in self.commits}

    def pause(self):
        self.steer(self.dice.choice(self.members).pause)

    def lag(self):
        self.steer(lambda: self.dice.choice(self.members).lag(1000))

    def let_time_pass(self):
        self.steer(lambda: self.server.advance_clock(400))

    def stop(self):
        self.steer(self.dice.choice(self.members).stop)

    def heal(self, member=None):
        member = member or self.dice.choice(self.members)
        for control in (member.start, member.resume, lambda: member.lag(0)):
            self.steer(control)

    def fail_over(self):
        self.steer(lambda: self.server.failover(self.dice.choice((None, *self.members))))

    def finish(self):
        for member in self.members:
            self.heal(member)
        while self.follow_stream(0):
            pass
        assert self.shown == [(number, key) for number, keys in self.commits for key in keys]


@pytest.mark.parametrize("seed", range(int(os.environ.get("MONGOEMU_SEEDS", 4))))
def test_no_majority_write_is_lost_and_nobody_is_shown_one_that_is(seed, tmp_path):
    dice = random.Random(seed)
    disk = {"dbpath": tmp_path, "allow_reset": True} if seed % 4 == 3 else {}
    options = {"members": (3, 5, 3)[seed % 3], **disk}
    with ExitStack() as running:
        history = History(running.enter_context(mongoemu.Server(**options)), dice)
        weights = {
            history.write: 10,
            history.retry: 3,
            history.follow_stream: 3,
            history.read_own_write: 3,
            history.read_anywhere: 2,
            history.let_time_pass: 1,
            history.pause: 6,
            history.lag: 1,
            history.stop: 1,
            history.heal: 3,
            history.fail_over: 3,
        }
        for step in dice.choices(list(weights), list(weights.values()), k=STEPS):
            step()
        if disk:
            history.heal()
            running.close()
            history.server = running.enter_context(mongoemu.Server(**options))
            history.members = history.server.members
        history.finish()
    assert history.commits
