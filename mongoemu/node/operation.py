"""One command under way: what it was sent, and the data that it sees."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any

import trio

from mongoemu.node.command import Command, Reply, Response
from mongoemu.node.limits.interruption import Interruptible
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import Document, date_from_millis, timestamp

if TYPE_CHECKING:
    from bson import Binary

    from mongoemu.node.client import Client
    from mongoemu.node.locks.joined_tables import JoinedTables
    from mongoemu.node.monitoring.traces import Trace
    from mongoemu.node.sessions import Session
    from mongoemu.node.state import Node
    from mongoemu.node.topology import Endpoint
    from mongoemu.node.users.directory import Account
    from mongoemu.node.users.privileges import Need
    from mongoemu.query.chance import Chance
    from mongoemu.query.planner import Plan
    from mongoemu.versions import Profile
    from mongoemu_storage.catalog import Catalog
    from mongoemu_storage.collection import Collection
    from mongoemu_storage.conflicts import ClaimHolder
    from mongoemu_storage.tables import Table
    from mongoemu_storage.transactions.retries import RetryRecord
    from mongoemu_storage.transactions.snapshots import Snapshot
    from mongoemu_storage.transactions.transaction import Transaction
    from mongoemu_storage.values.codec.templates import Template

Handler = Callable[["Operation"], Awaitable[Reply]]

_NO_COMMAND, _NO_NAMESPACE = Command(""), Namespace("", "")
_WITHOUT_VARIABLES = ("listCollections", "listDatabases")
_WITHOUT_ROLES = ("delete", "mapReduce", "")  # "" is a validator, which has no command


class CloseConnection(Exception):
    """End the client's connection with no reply."""


class Operation(Interruptible):
    """One running command, and the query layer's `Environment`. Class attributes are defaults."""

    node: Node
    db: str
    account: Account  # with `--auth`: whose privileges it runs with
    needs: list[Need]  # the privileges that the command requires
    session: Session | None = None
    transaction: Transaction | None = None
    snapshot: Snapshot | None = None  # the transaction, or that of read concern `snapshot`
    retry: RetryRecord | None = None  # set in a retryable write
    locked: tuple[Namespace, ...] = ()  # the collections that it is using; see `locks`
    joined: JoinedTables | None = None  # of a pipeline that reads further collections
    plan: Plan | None = None  # its latest plan; cleared at the end, to break a reference cycle
    has_cursor = False  # its cursor outlives the command, and keeps the plan
    trace: Trace | None = None  # only while somebody is watching
    past_catalog: Catalog | None = None  # what a listing shows, on a member that is behind
    before_commit: Callable[[Operation], None] | None = None  # a fail point; it may raise
    replayed_uuids: Mapping[Namespace, Binary] = {}  # for collections that `applyOps` creates
    _now: tuple[int, int] | None = None

    def __init__(
        self,
        node: Node,
        client: Client,
        body: Document,
        sequences: dict[str, list[bytes]],
        template: Template | None = None,
    ) -> None:
        super().__init__(node)
        self.client = client
        self.response = Response()
        # As class attributes, these two would keep Python from optimising every read of them.
        self.command = _NO_COMMAND  # until the dispatcher has found the one that the body names
        self.namespace = _NO_NAMESPACE  # set for a command `on_collection`
        self.body = body
        self.template = template  # the one that its body fits
        self.arguments: Document = {}  # the body, once checked against the command's fields
        self.sequences = sequences  # the bytes of arrays that came as document sequences

    @property
    def profile(self) -> Profile:
        return self.node.profile

    @property
    def endpoint(self) -> Endpoint:
        """The member that it was sent to."""
        return self.client.member or self.node.endpoint

    @property
    def strict(self) -> bool:
        return self.node.settings.strict

    @property
    def runs_javascript(self) -> bool:
        return not self.node.settings.noscripting

    @property
    def chance(self) -> Chance:
        return self.node.chance

    @property
    def wants_primary(self) -> bool:
        preference = self.body.get("$readPreference")
        return type(preference) is not dict or preference.get("mode", "primary") == "primary"

    @property
    def opens_change_stream(self) -> bool:
        return "aggregate" in self.body and "$changeStream" in self._stage(0)

    @property
    def has_output_stage(self) -> bool:
        return not self._stage(-1).keys().isdisjoint(("$out", "$merge"))

    @property
    def writes_data(self) -> bool:
        if self.command.name == "mapReduce":
            return type(out := self.body.get("out")) is not dict or "inline" not in out
        return self.has_output_stage if self.command.name == "aggregate" else self.command.writes

    def _stage(self, place: int) -> Document:
        """The first or last stage of its pipeline, which may be missing or malformed."""
        stages = self.body.get("pipeline")
        stage = stages[place] if type(stages) is list and stages else None
        return stage if type(stage) is dict else {}

    def collection(self, namespace: Namespace) -> Collection | None:
        """The catalog's entry, which may be a view."""
        if self.snapshot is None:
            return self.node.catalog.get(namespace)
        return self.snapshot.collection(namespace)

    def table(self, namespace: Namespace) -> Table | None:
        if self.joined is not None and namespace in self.joined.by_namespace:
            return self.joined.by_namespace[namespace]
        return self.node.tables(self, namespace)

    def view(self, namespace: Namespace) -> Document | None:
        collection = self.collection(namespace)
        return collection.options if collection is not None and collection.is_view else None

    def reads_as_view(self) -> bool:
        """Whether its namespace is a view in mongod, as a time-series collection is too."""
        collection = self.collection(self.namespace)
        return collection is not None and collection.is_view_in_mongod

    def system_variable(self, name: str) -> Any:
        command = next(iter(self.body), "")
        if command in ("count", "distinct") and self.reads_as_view():
            command = "aggregate"
        if command in _WITHOUT_VARIABLES or command in self.profile.commands_without_variables:
            return None
        if name == "USER_ROLES" and command in _WITHOUT_ROLES:
            return None
        if name == "USER_ROLES":
            account = self.node.account_of(self.client)
            roles = account.roles if account else []
            return [{"_id": f"{role.db}.{role.name}", **role.document("role")} for role in roles]
        if self._now is None:
            self._now = self.node.clock.millis(), self.node.log.time
        return date_from_millis(self._now[0]) if name == "NOW" else timestamp(self._now[1])

    def forget_time(self) -> None:
        """Give the next statement its own `$$NOW` and `$$CLUSTER_TIME`."""
        self._now = None

    @property
    def stable_api_only(self) -> bool:
        return bool(self.body.get("apiStrict")) and self.body.get("apiVersion") == "1"

    def current_date(self) -> Any:
        return date_from_millis(self.node.clock.millis())

    def next_timestamp(self) -> Any:
        return timestamp(self.node.log.tick())

    def note_join(self, plan: Plan, path: str | None) -> None:
        if (trace := (self.get_more or self).trace) is not None:
            key = str(plan.table.collection.namespace), plan.summary
            trace.joins.setdefault(key, {})[path] = plan

    async def wait_for_end(self, transaction: ClaimHolder) -> None:
        if transaction.open:
            ended = trio.Event()
            transaction.on_end.append(ended.set)
            await self.wait(ended)

    async def wait_for_call(self, callbacks: set[Callable[[], object]], seconds: float) -> None:
        """Wait until these callbacks, such as the change log's `waiters`, are next called."""
        called = trio.Event()
        callbacks.add(called.set)
        try:
            await self.wait(called, seconds)
        finally:
            callbacks.discard(called.set)
