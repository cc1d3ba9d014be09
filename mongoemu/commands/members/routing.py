"""Runs a command as the addressed member would: refusing it, reading older data, or waiting."""

import math
from collections.abc import Awaitable

from mongoemu.commands.dispatch import lock_and_handle, run_at_snapshot, run_checked
from mongoemu.commands.members.concerns import Concerns
from mongoemu.commands.members.steering import HANDLERS
from mongoemu.node.command import Reply
from mongoemu.node.members.member import PRIMARY, SECONDARY, Member
from mongoemu.node.members.replica_set import ReplicaSet
from mongoemu.node.operation import CloseConnection, Operation
from mongoemu_storage.namespaces import PROFILE
from mongoemu_storage.values import codes
from mongoemu_storage.values.error_categories import RETRIABLE
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document, cluster_time, timestamp

_READS = frozenset({"find", "aggregate", "count", "distinct", "mapReduce", "explain"})
_LISTINGS = frozenset({"listCollections", "listIndexes", "listDatabases"})
_NEED_A_PREFERENCE = _READS | _LISTINGS | {"validate", "usersInfo", "rolesInfo"}
_ONLY_ON_PRIMARY = frozenset({"setDefaultRWConcern", "setFeatureCompatibilityVersion"})
_GRACE_SECONDS = 2


class Routing:
    def __init__(self, replica_set: ReplicaSet) -> None:
        self._set = replica_set
        self._node = replica_set.node
        self.concerns = Concerns(replica_set)
        self._grace: tuple[Member | None, int, int, float] = None, 0, 0, -math.inf

    def start_grace_period(self, former_primary: Member | None) -> None:
        """Briefly treat the former primary's connections as the primary's.

        The end of a test has moved the primary back, and the next test must not fail before drivers
        notice.
        """
        node = self._node
        until = node.clock.monotonic() + _GRACE_SECONDS
        self._grace = former_primary, node.clients_seen, node.topology.term, until

    def __call__(self, operation: Operation, read_concern: Document | None) -> Awaitable[Reply]:
        replica_set, command = self._set, operation.command
        member = replica_set.member_of(operation.client)
        if not member.is_running and command.name != "emuRelay":
            raise CloseConnection
        if replica_set.has_lag:
            replica_set.settle()
        if command.name in HANDLERS:
            return HANDLERS[command.name](operation, replica_set, member)
        if member.state != PRIMARY:
            member = self._admit(operation, member, read_concern or {})
        if command.write_concern and (command.name not in _READS or operation.writes_data):
            return self._write(operation, member, read_concern)
        if replica_set.has_lag:
            return self._read(operation, member, read_concern)
        return run_checked(operation, read_concern)

    def _admit(self, operation: Operation, member: Member, read_concern: Document) -> Member:
        """Refuse what a non-primary member may not run. Returns the member that is to answer."""
        node, arguments, name = self._node, operation.arguments, operation.command.name
        if operation.command.writes or "txnNumber" in arguments or name in _ONLY_ON_PRIMARY:
            refusal = MongoError(codes.NotWritablePrimary, "not primary")
        elif name not in _NEED_A_PREFERENCE or operation.db == "local":
            return member
        elif operation.wants_primary:
            refusal = MongoError(codes.NotPrimaryNoSecondaryOk, "not primary and secondaryOk=false")
        elif member.state != SECONDARY:
            message = "node is not in primary or recovering state"
            refusal = MongoError(codes.NotPrimaryOrSecondary, message)
        elif read_concern.get("level") == "linearizable":
            message = "cannot satisfy linearizable read concern on non-primary node"
            refusal = MongoError(codes.NotWritablePrimary, message)
        else:
            return member
        former_primary, last_client, term, until = self._grace
        is_old_client = member is former_primary and operation.client.id <= last_client
        is_fresh = term == node.topology.term and node.clock.monotonic() < until
        if is_old_client and is_fresh and self._set.primary is not None:
            return self._set.primary
        if not operation.response.is_wanted:  # the only way to tell a `w: 0` client
            raise CloseConnection
        raise refusal

    async def _write(
        self, operation: Operation, member: Member, read_concern: Document | None
    ) -> Reply:
        """Run a write, then wait for its concern. As in mongod, a failed write waits too."""
        replica_set = self._set
        replica_set.writers.add(operation)
        try:
            if replica_set.has_lag and operation.command.name in _READS:  # such as `$out`
                reply = await self._read(operation, member, read_concern)
                operation.response.read_time = None
            elif replica_set.has_lag and operation.command.name == "createIndexes":
                reply = await self._build_indexes(operation)
            else:
                reply = await run_checked(operation, read_concern)
        except MongoError as error:
            if operation.killed is None and error.code not in RETRIABLE:
                await self.concerns.wait_for_write(operation)
            raise
        else:
            await self.concerns.wait_for_write(operation)
            return reply
        finally:
            replica_set.writers.remove(operation)

    async def _read(
        self, operation: Operation, member: Member, read_concern: Document | None
    ) -> Reply:
        name, views = operation.command.name, self._set.views
        if member.held is not None:
            operation.response.read_time = member.held.mark.time
        is_read = name in _READS or name in _LISTINGS
        # A transaction reads the latest data, and its commit waits for that to be replicated.
        if not is_read or "txnNumber" in operation.arguments or not _is_replicated(operation):
            return await run_checked(operation, read_concern)
        concern = read_concern or {}
        level = concern.get("level") or self.concerns.default_level(operation)
        only_committed = level in ("majority", "snapshot")
        if time := concern.get("afterClusterTime") or concern.get("atClusterTime"):
            await self.concerns.wait_for_time(operation, member, cluster_time(time), only_committed)
        if level == "linearizable":
            return await self._read_linearizably(operation)
        moment = views.moment_of(member, only_committed)
        operation.response.read_time = None if moment is None else moment.mark.time
        if moment is None or operation.opens_change_stream:
            return await run_checked(operation, read_concern)
        if level == "snapshot":
            at_moment = {"atClusterTime": timestamp(moment.mark.time), **concern}
            delay = max(int(self._node.clock.seconds()) - (moment.mark.time >> 32), 0)
            return await run_at_snapshot(operation, at_moment, delay)
        operation.past_catalog = moment.layout.entries
        if name in _READS:
            operation.snapshot = views.view_of(member, only_committed)
        return await lock_and_handle(operation)

    async def _build_indexes(self, operation: Operation) -> Reply:
        """Wait for the commit quorum, as mongod does unless the collection is empty."""
        log, collection = self._node.log, self._node.catalog.get(operation.namespace)
        end, has_documents = log.end, collection is not None and collection.count
        reply = await run_checked(operation, None)
        if has_documents and log.end > end and operation.db != "local":
            await self.concerns.wait_for_commit_quorum(operation)
        return reply

    async def _read_linearizably(self, operation: Operation) -> Reply:
        """mongod writes a no-op after the read, and waits until a majority has that."""
        self._set.writers.add(operation)
        try:
            reply = await lock_and_handle(operation)
            await self.concerns.wait_for_no_op(operation)
        finally:
            self._set.writers.remove(operation)
        return reply


def _is_replicated(operation: Operation) -> bool:
    return operation.db != "local" and next(iter(operation.body.values())) != PROFILE
