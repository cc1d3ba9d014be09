"""Scenarios in MongoDB's own commands, for a real set of three and for mongoemu's.

`python -m tests.members.scenarios` runs them on three mongods and records what they answer.
"""

import json
import re
from contextlib import ExitStack, suppress
from pathlib import Path

from bson import Binary, Int64

from tests import waiting
from tests.compat.client import Client
from tests.mongod import started_mongod

ANSWERS = Path(__file__).with_name("answers.json")
ANY_MEMBER = {"$readPreference": {"mode": "secondaryPreferred"}}
ONE, ALL = {"writeConcern": {"w": 1}}, {"writeConcern": {"w": 3}}
BRIEFLY = {"maxTimeMS": 300}
_OUTCOME = ("ok", "n", "code", "codeName", "errmsg", "errorLabels", "retriedStmtIds")
_ROLE = (
    *("hosts", "passives", "arbiters", "primary", "me", "tags", "isWritablePrimary", "secondary"),
    *("passive", "hidden", "arbiterOnly", "secondaryDelaySecs", "isreplicaset"),
)
_VARYING = r"Timestamp\(\d+, \d+\), t: -?\d+|\w{8}-[-\w]{27}|\d{4}-\S+|term: \d+|version: \d+"


def until(look):
    return waiting.until(look, 0.05)


def session(number, **more):
    return {"lsid": {"id": Binary(bytes([number] * 16), 4)}, "txnNumber": Int64(1), **more}


def insert(*ids, **options):
    return {"insert": "c", "documents": [{"_id": each} for each in ids], **options}


class Trio:
    """Three members, and what they have been seen to answer."""

    def __init__(self, ports):
        self.ports = ports
        self.hosts = [f"localhost:{port}" for port in ports]
        self.seen = {}

    def connect(self, place):
        """A driver says `helloOk`, and gets other messages for it."""
        client = Client(self.ports[place])
        client.run({"hello": 1, "helloOk": True}, "admin")
        return client

    def run(self, place, command, db="test"):
        def attempt():  # a real member drops connections when it rolls back
            with suppress(ConnectionError), self.connect(place) as client:
                return client.run(command, db)

        return until(attempt)

    def note(self, name, value):
        text = json.dumps(value, default=str)
        for place, host in enumerate(self.hosts):
            text = text.replace(host, f"member{place}")
        self.seen[name] = json.loads(re.sub(_VARYING, "_", text))

    def note_reply(self, name, reply):
        shown = {key: reply[key] for key in (*_OUTCOME, "writeConcernError") if key in reply}
        if batch := reply.get("cursor"):
            documents = batch.get("firstBatch", batch.get("nextBatch"))
            shown["ids"] = [each.get("documentKey", each)["_id"] for each in documents]
        self.note(name, shown)
        return reply

    def ask(self, name, place, command, db="test"):
        return self.note_reply(name, self.run(place, command, db))

    def hello(self, place):
        return self.run(place, {"hello": 1}, "admin")

    def note_role(self, name, place):
        reply = self.hello(place)
        self.note(name, {key: reply[key] for key in _ROLE if key in reply})

    def config(self, last=(), **settings):
        members = [
            {"_id": place, "host": host, "tags": {"dc": "ab"[place // 2]}}
            for place, host in enumerate(self.hosts)
        ]
        members[2].update(last)
        modes = {"bothDcs": {"dc": 2}, "threeDcs": {"dc": 3}}
        # With time to catch up, a real new primary would fetch what it lacks from the old one.
        usual = {"getLastErrorModes": modes, "catchUpTimeoutMillis": 0}
        return {"_id": "rs0", "members": members, "settings": usual | settings}

    def reconfigure(self, config):
        version = self.hello(0)["setVersion"] + 1
        return self.run(0, {"replSetReconfig": {**config, "version": version}}, "admin")

    def apply(self, config):
        until(lambda: self.reconfigure(config)["ok"])
        version = self.hello(0)["setVersion"]
        until(lambda: self.hello(2).get("setVersion", version) == version)

    def replicate(self, is_on, *places):
        """A real member may still apply one more batch, so that is used up."""
        command = {"configureFailPoint": "stopReplProducer", "mode": "off" if is_on else "alwaysOn"}
        for place in places:
            assert self.run(place, command, "admin")["ok"]
        concern = {"w": 4 - len(places), "wtimeout": 500}
        probe = {"insert": "probe", "documents": [{}], "writeConcern": concern}
        if not is_on:
            until(lambda: "writeConcernError" in self.run(0, probe))

    def elect(self, place):
        """A real member takes no writes while a fail point stops its replication."""

        def wins():
            self.run(place, {"replSetFreeze": 0}, "admin")
            return self.run(place, {"replSetStepUp": 1}, "admin")["ok"]

        until(wins)
        self.replicate(True, place)
        until(lambda: self.hello(place)["isWritablePrimary"])

    def level(self, primary):
        """Wait until all have everything, and know that."""
        command = {"insert": "probe", "documents": [{}], **ALL}
        assert "writeConcernError" not in self.run(primary, command)
        for place in range(3):
            until(lambda at=place: self.hello(at).get("primary") == self.hosts[primary])


def roles(trio):
    for place in range(3):
        trio.note_role(f"hello of member {place}", place)
    trio.note("fields of hello", list(trio.hello(1)))
    status = trio.run(0, {"replSetGetStatus": 1}, "admin")
    trio.note("counts", {name: value for name, value in status.items() if name.endswith("Count")})
    trio.note("status rows", [(row["stateStr"], sorted(row)) for row in status["members"]])
    trio.note("members", trio.run(1, {"replSetGetConfig": 1}, "admin")["config"]["members"])


def refusals_of_a_secondary(trio):
    linearizable = {"readConcern": {"level": "linearizable"}, **ANY_MEMBER}
    for command in (
        {"find": "c"},
        {"listCollections": 1},
        {"dbStats": 1},
        {"create": "c"},
        insert(0),
    ):
        trio.ask(f"{next(iter(command))} on a secondary", 1, command)
    trio.ask("linearizable on a secondary", 1, {"find": "c", **linearizable})
    trio.ask("retryable write on a secondary", 1, insert(0, **session(1)))
    transaction = session(2, startTransaction=True, autocommit=False)
    trio.ask("transaction on a secondary", 1, insert(0, **transaction))
    trio.ask("step down a secondary", 1, {"replSetStepDown": 10}, "admin")
    trio.ask("freeze the primary", 0, {"replSetFreeze": 10}, "admin")
    reconfig = {"replSetReconfig": {**trio.config(), "version": 99}}
    trio.ask("reconfigure a secondary", 1, reconfig, "admin")


def write_concerns(trio):
    def write(name, w, wtimeout=30000):
        concern = {"writeConcern": {"w": w, "wtimeout": wtimeout}}
        trio.ask(f"{name} {w}", 0, {"insert": "probe", "documents": [{}], **concern})

    for w in (3, 4, "bothDcs", "threeDcs", "unknown", {"dc": 2}, {"dc": 3}, {"rack": 1}):
        write("w", w)
    trio.replicate(False, 2)
    write("one paused, w", "majority")
    for w in (3, "bothDcs"):
        write("one paused, w", w, 100)
    trio.replicate(True, 2)


def stale_reads(trio):
    trio.run(0, insert(1, **ALL))
    stream = trio.run(0, {"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}})
    more = {"getMore": stream["cursor"]["id"], "collection": "c"}
    trio.replicate(False, 1, 2)
    after = {"afterClusterTime": trio.run(0, insert(2, **ONE))["operationTime"]}
    trio.ask("default write concern", 0, insert(3, **BRIEFLY))
    trio.ask("only a wtimeout", 0, insert(4, writeConcern={"wtimeout": 100}))
    trio.ask("a failed write waits too", 0, {"create": "c", "capped": True, "size": 9, **BRIEFLY})
    for place in (0, 1):
        for level in ("local", "majority", "snapshot"):
            for name, concern in (("", {}), (" causal", after)):
                read = {"find": "c", "readConcern": {"level": level, **concern}}
                read |= BRIEFLY if concern and (place, level) != (0, "local") else {}
                trio.ask(f"{level}{name} read on {place}", place, read | ANY_MEMBER)
    trio.ask("linearizable", 0, {"find": "c", "readConcern": {"level": "linearizable"}, **BRIEFLY})
    index = {
        "createIndexes": "probe",
        "indexes": [{"key": {"a": 1}, "name": "a"}],
        **ONE,
        **BRIEFLY,
    }
    trio.note("an index build waits for the others", trio.run(0, index).get("code"))
    trio.ask("commit quorum of four", 0, index | {"commitQuorum": 4})
    trio.ask("stream before a majority", 0, more | BRIEFLY)
    step_down = {"replSetStepDown": 10, "secondaryCatchUpPeriodSecs": 1}
    trio.ask("step down with nobody caught up", 0, step_down, "admin")
    trio.replicate(True, 1, 2)
    trio.level(0)
    trio.ask("stream after a majority", 0, more | {"maxTimeMS": 30000})


def locked_secondary(trio):
    trio.note("lock count", trio.run(2, {"fsync": 1, "lock": True}, "admin")["lockCount"])
    trio.ask("all, beside a locked one", 0, insert(5, writeConcern={"w": 3, "wtimeout": 300}))
    trio.ask("unlock", 2, {"fsyncUnlock": 1}, "admin")


def orderly_election(trio):
    retryable, commit = (
        insert(6, **session(3), **ALL),
        {"commitTransaction": 1, "autocommit": False},
    )
    trio.run(0, retryable)
    for number in (4, 5):
        trio.run(0, insert(number * 10, **session(number, startTransaction=True, autocommit=False)))
    trio.run(0, commit | session(4) | ALL, "admin")
    cursor = trio.run(0, {"find": "c", "batchSize": 1})["cursor"]["id"]
    trio.elect(1)
    trio.level(1)
    trio.ask("a cursor outlives a step-down", 0, {"getMore": cursor, "collection": "c"})
    trio.ask("retried write", 1, retryable)
    trio.ask("retried commit", 1, commit | session(4), "admin")
    trio.ask("commit of an open transaction", 1, commit | session(5), "admin")
    trio.ask("commit on the old primary", 0, commit | session(5), "admin")
    trio.ask("freeze", 2, {"replSetFreeze": 60}, "admin")
    trio.ask("step up while frozen", 2, {"replSetStepUp": 1}, "admin")
    trio.ask("step down", 1, {"replSetStepDown": 60}, "admin")
    trio.elect(0)


def rollback(trio):
    watch = {"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}}
    token = trio.run(0, watch)["cursor"]["postBatchResumeToken"]
    trio.run(0, insert(7, **ALL))
    trio.replicate(False, 1, 2)
    retryable, commit = insert(8, **session(6)), {"commitTransaction": 1, "autocommit": False}
    trio.run(0, retryable | ONE)
    trio.run(0, insert(70, **session(7, startTransaction=True, autocommit=False)))
    trio.run(0, commit | session(7) | ONE, "admin")
    with trio.connect(0) as waiter:
        waiter.send(insert(9, **session(8)))
        until(lambda: trio.run(0, {"count": "c", "query": {"_id": 9}})["n"])
        for place in (1, 2):
            trio.run(place, {"replSetFreeze": 60}, "admin")
        trio.run(0, {"replSetStepDown": 60, "force": True}, "admin")
        trio.note_reply("a write that waits through a step-down", waiter.receive())
    trio.note_role("hello with no primary", 0)
    trio.elect(1)
    trio.replicate(True, 1, 2)
    trio.level(1)
    trio.ask("after the rollback", 0, {"find": "c", "filter": {"_id": {"$gt": 6}}, **ANY_MEMBER})
    trio.ask("retry of a lost write", 1, retryable)
    trio.ask("retry of a lost commit", 1, commit | session(7), "admin")
    trio.level(1)
    resumed = {**watch, "pipeline": [{"$changeStream": {"resumeAfter": token}}]}
    trio.ask("resumed stream", 1, resumed)
    trio.elect(0)


def configurations(trio):
    for last in (
        *({"hidden": True}, {"votes": 0}, {"votes": 2}, {"priority": -1}, {"_id": 1}),
        *({"secondaryDelaySecs": 5}, {"arbiterOnly": True}, {"tags": {"dc": 1}}),
    ):
        trio.note_reply(f"member with {last}", trio.reconfigure(trio.config(last)))
    config = trio.config()
    first, *others = config["members"]
    for name, members in {
        "without the primary": others,
        "two voters fewer": [first],
        "primary of priority 0": [{**first, "priority": 0}, *others],
    }.items():
        trio.note_reply(name, trio.reconfigure({**config, "members": members}))
    unknown_tag = trio.config(getLastErrorModes={"racks": {"rack": 1}})
    trio.note_reply("mode of an unknown tag", trio.reconfigure(unknown_tag))
    for last in ({}, {"hidden": True}, {"secondaryDelaySecs": 5}):
        trio.apply(trio.config({"priority": 0, **last}))
        trio.note_role(f"passive with {last}", 2)
    trio.ask("step up a passive", 2, {"replSetStepUp": 1}, "admin")
    trio.apply({**config, "members": config["members"][:2]})
    until(lambda: "setName" not in trio.hello(2))
    trio.note_role("removed", 2)
    trio.ask("status of the removed", 2, {"replSetGetStatus": 1}, "admin")
    trio.ask("read on the removed", 2, {"find": "c", **ANY_MEMBER})


def play(ports):
    trio = Trio(ports)
    for place in range(3):
        trio.hello(place)
    assert trio.run(0, {"replSetInitiate": trio.config()}, "admin")["ok"]
    until(lambda: any(trio.hello(place)["isWritablePrimary"] for place in range(3)))
    trio.elect(0)
    for scenario in (
        *(roles, refusals_of_a_secondary, write_concerns, stale_reads, locked_secondary),
        *(orderly_election, rollback, configurations),
    ):
        trio.level(0)
        scenario(trio)
    return trio.seen


if __name__ == "__main__":
    flags = "--setParameter", "enableTestCommands=1", "--wiredTigerCacheSizeGB", "0.25"
    with ExitStack() as servers:
        seen = play([servers.enter_context(started_mongod(*flags))[0] for _ in range(3)])
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in seen.items())
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
