"""Write and read concerns: waits until enough members have a write, or one has caught up."""

import math
from collections.abc import Callable

from mongoemu.commands.checks.concerns import (
    USUAL_CONCERNS,
    concern_error,
    parse_write_concern,
    unmet,
)
from mongoemu.execution.kinds.server_documents import DEFAULT_CONCERNS, kept_document
from mongoemu.node.members.member import Member
from mongoemu.node.members.replica_set import ReplicaSet
from mongoemu.node.members.replication import time_of
from mongoemu.node.operation import Operation
from mongoemu.node.topology import defaults_to_majority
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, timestamp

# These write nothing to the oplog in MongoDB.
_NEVER_WAIT = ("endSessions", "createSearchIndexes", "updateSearchIndex", "dropSearchIndex")

_Rule = Callable[[list[Member]], bool]
"""A write concern's test: whether these members are enough."""


class Concerns:
    def __init__(self, replica_set: ReplicaSet) -> None:
        self._set = replica_set
        self._node = replica_set.node

    def default_level(self, operation: Operation) -> str:
        chosen = kept_document(self._node, DEFAULT_CONCERNS).get("defaultReadConcern", {})
        level: str = chosen.get("level", "local")
        return level if level in operation.command.read_concerns else "local"

    async def wait_for_write(self, operation: Operation) -> None:
        """Wait for the write concern. A failure is a `writeConcernError`; the write stays."""
        node, replica_set, arguments = self._node, self._set, operation.arguments
        given = arguments.get("writeConcern")
        is_usual = given in USUAL_CONCERNS if given else node.catalog.get(DEFAULT_CONCERNS) is None
        if is_usual and not replica_set.has_lag:
            return
        is_statement = "autocommit" in arguments and "Transaction" not in operation.command.name
        if is_statement or operation.db == "local" or operation.command.name in _NEVER_WAIT:
            return
        parsed = {} if given is None else parse_write_concern(given)
        concern, provenance = self._with_default(parsed)
        seconds = max(concern.get("wtimeout", 0), 0) / 1000 or math.inf
        try:
            if await self._replicate(operation, self._rule(concern["w"]), seconds):
                return
            message = "waiting for replication timed out"
            error = MongoError(codes.WriteConcernFailed, message, wtimeout=True)
        except MongoError as raised:
            error = raised
        operation.response.write_concern_error = concern_error(error, concern, provenance)

    async def wait_for_commit_quorum(self, operation: Operation) -> None:
        quorum = operation.arguments.get("commitQuorum", "votingMembers")
        voters = {member for member in self._data_bearing() if member.votes}
        are_enough = voters.issubset if quorum == "votingMembers" else self._rule(quorum)
        await self._replicate(operation, are_enough, math.inf)

    async def wait_for_time(
        self, operation: Operation, member: Member, time: int, only_committed: bool
    ) -> None:
        views, replication = self._set.views, self._set.replication
        try:
            await self._wait(
                operation,
                lambda: replication.includes(views.moment_of(member, only_committed), time),
            )
        except MongoError as error:
            reached = min(time_of(views.moment_of(member, only_committed)), self._node.log.time)
            wanted, has = (
                render({"ts": timestamp(int(each)), "t": term})
                for each, term in ((time, -1), (reached, self._node.topology.term))
            )
            what = "snapshot not less than" if only_committed else "optime"
            context = f"Error waiting for {what} {wanted}, current relevant optime is {has}."
            raise error.within(context) from None

    async def wait_for_no_op(self, operation: Operation) -> None:
        time = self._node.log.tick()
        self._node.locks.release(operation)
        self._set.settle()
        await self._wait(operation, lambda: time_of(self._set.replication.committed) >= time)

    async def _replicate(self, operation: Operation, are_enough: _Rule, seconds: float) -> bool:
        """Whether enough members replicate the whole log so far within `seconds`."""
        end = self._node.log.end
        self._node.locks.release(operation)
        self._set.settle()
        return await self._wait(
            operation,
            lambda: are_enough([m for m in self._data_bearing() if m.position >= end]),
            seconds,
        )

    async def _wait(
        self, operation: Operation, is_met: Callable[[], bool], seconds: float = math.inf
    ) -> bool:
        """Wait until `is_met`. A killed operation always fails: rollbacks reuse log positions."""
        monotonic = self._node.clock.monotonic
        until = monotonic() + seconds
        if operation.killed is not None:
            raise MongoError(operation.killed.code, operation.killed.message)
        while not is_met():
            if not await operation.wait(self._set.moved, until - monotonic()):
                return False
        return True

    def _data_bearing(self) -> list[Member]:
        return [member for member in self._set.members if member.has_data]

    def _with_default(self, concern: Document) -> tuple[Document, str]:
        if "w" in concern:
            return concern, "clientSupplied"
        if chosen := kept_document(self._node, DEFAULT_CONCERNS).get("defaultWriteConcern"):
            return chosen | concern, "customDefault"
        is_majority = defaults_to_majority(self._node.topology.config)
        return {"w": "majority" if is_majority else 1, **concern}, "implicitDefault"

    def _rule(self, nodes: int | str | Document) -> _Rule:
        """The test for a write concern's `w`. Raises if not even all members would pass it."""
        data_bearing, replication = self._data_bearing(), self._set.replication
        if nodes == "majority":
            return lambda members: sum(m.votes for m in members) >= replication.write_majority
        if isinstance(nodes, int):
            if nodes > len(data_bearing):
                raise unmet(nodes)
            return lambda members: len(members) >= nodes
        modes = self._node.topology.config.get("settings", {}).get("getLastErrorModes", {})
        if isinstance(nodes, str) and nodes not in modes:
            raise unmet(nodes)
        tags: Document = modes[nodes] if isinstance(nodes, str) else nodes
        for name in tags:
            if not _values_of(name, data_bearing):
                raise unmet({name: tags[name]})

        def are_enough(members: list[Member]) -> bool:
            return all(len(_values_of(name, members)) >= count for name, count in tags.items())

        if not are_enough(data_bearing):
            pairs = ", ".join(f'("{name}", {count:d})' for name, count in tags.items())
            mode = f'"{nodes}"' if isinstance(nodes, str) else f"{{{pairs}}}"
            message = f'Not enough nodes match write concern mode "{mode}"'
            raise MongoError(codes.UnsatisfiableWriteConcern, message)
        return are_enough


def _values_of(tag: str, members: list[Member]) -> set[str]:
    return {member.entry["tags"][tag] for member in members if tag in member.entry["tags"]}
