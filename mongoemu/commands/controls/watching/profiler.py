"""The `profile` command, and the profiler that writes commands to `system.profile`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any

from bson import Int64

from mongoemu.commands.table import command
from mongoemu.execution.catalog.creation import new_collection
from mongoemu.execution.writes.capped import evict
from mongoemu.node.arguments import double
from mongoemu.node.command import Reply
from mongoemu.node.monitoring.instruments import Instrument, app_name_of, namespace_of
from mongoemu.node.monitoring.traces import (
    OP_TYPES,
    Statement,
    Trace,
    Work,
    traced,
    truncated,
    without_secrets,
)
from mongoemu.node.operation import Handler, Operation
from mongoemu.node.state import Node
from mongoemu.query.context import Context
from mongoemu.query.fields import anything, whole
from mongoemu.query.filters import Filter, compile_filter
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import PROFILE, Namespace
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, bad_value, code_name, unsupported
from mongoemu_storage.values.types import Document, date_from_millis, integer

_COLLECTION_OPTIONS = {"capped": True, "size": 1024 * 1024}
_SHOWN_BYTES = 50 * 1024
_STATEMENT_FIELDS = (
    *("q", "u", "c", "limit", "arrayFilters", "sort", "hint", "multi", "upsert"),
    *("collation", "comment"),
)
_UNPROFILED = frozenset(
    {"profile", "ping", "hello", "isMaster", "buildInfo", "listCollections", "endSessions"}
)
_FILTERABLE = frozenset(
    {
        *("op", "ns", "command", "originatingCommand", "cursorid", "keysExamined", "docsExamined"),
        *("hasSortStage", "nMatched", "nModified", "nUpserted", "ninserted", "ndeleted"),
        *("cursorExhausted", "nreturned", "ok", "errMsg", "errName", "errCode", "protocol"),
        *("millis", "planSummary", "ts", "client", "appName", "allUsers", "user"),
    }
)
_NOTE = (
    "When a filter expression is set, slowms and sampleRate are not used for profiling and "
    "slow-query log lines."
)


class Profiler(Instrument):
    """Each database has its own level and filter. `slow_millis` and `sample_rate` are global."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.levels: dict[str, int] = {}  # those that differ from `--profile`
        self.filters: dict[str, Filter] = {}
        self.slow_millis = node.settings.slowms
        self.sample_rate = float(node.settings.slowOpSampleRate)
        self._random = Random()

    def level(self, db: str) -> int:
        return self.levels.get(db, self.node.settings.profile)

    def set_level(self, db: str, level: int) -> None:
        default = self.node.settings.profile
        if level != default:
            self.levels[db] = level
            if not default:  # else `profile_always` is installed
                self.install()
        elif self.levels.pop(db, None) and not self.levels:
            self.remove()

    def remove(self) -> None:
        self.levels.clear()
        super().remove()

    async def __call__(self, operation: Operation, proceed: Handler) -> Reply:
        if not self.level(operation.db) or operation.command.name in _UNPROFILED:
            return await proceed(operation)
        return await traced(operation, partial(self._guard, proceed), self._record)

    async def _guard(self, proceed: Handler, operation: Operation) -> Reply:
        if operation.body.get("drop") == PROFILE:
            message = "turn off profiling before dropping system.profile collection"
            raise MongoError(codes.IllegalOperation, message)
        reply = await proceed(operation)
        if operation.command.name == "dropDatabase":
            self.set_level(operation.db, self.node.settings.profile)
        return reply

    def _record(self, operation: Operation, trace: Trace) -> None:
        if not self.level(operation.db):
            return
        for entry in _entries(operation, trace):
            with suppress(MongoError):  # the command's own outcome stands
                if self._wants(operation.db, entry):
                    collection = _profile_collection(operation)
                    collection.insert([codec.encode(entry)], [entry])
                    evict(collection)

    def _wants(self, db: str, entry: Document) -> bool:
        if self.level(db) == 2:
            return True
        if db in self.filters:
            return self.filters[db].matches(entry)
        return entry["millis"] >= self.slow_millis and self._random.random() < self.sample_rate


async def profile_always(operation: Operation, proceed: Handler) -> Reply:
    """The interceptor of `--profile`, which outlasts a reset."""
    return await operation.node.part(Profiler)(operation, proceed)


def _profile_collection(operation: Operation) -> Collection:
    """The database's `system.profile`, which is written outside any transaction."""
    node, namespace = operation.node, Namespace(operation.db, PROFILE)
    collection = node.catalog.get(namespace)
    if collection is None:
        collection = new_collection(operation, namespace, _COLLECTION_OPTIONS)
        node.catalog.add(collection)
    if "capped" not in collection.options:
        raise MongoError(codes.NamespaceExists, f"{namespace} exists but isn't capped")
    return collection


def _entries(operation: Operation, trace: Trace) -> Iterator[Document]:
    """The profiler's entries: one for the command, or one for each update or delete statement."""
    name = operation.command.name
    if name in ("update", "delete") and trace.statements:
        errors = {error["index"]: error for error in trace.write_errors}
        places = {id(entry): place for place, entry in enumerate(operation.arguments[f"{name}s"])}
        for statement, work in trace.statements:
            failed = errors.get(places[id(statement.options)])
            error = MongoError(failed["code"], failed["errmsg"]) if failed else None
            sent = _as_parsed(operation, statement)
            facts = {"command": truncated(sent, _SHOWN_BYTES), **_reads(work), **_writes(statement)}
            yield _entry(operation, facts, work, error)
    else:
        yield _entry(operation, _command_facts(operation, trace), trace, trace.error)


def _as_parsed(operation: Operation, statement: Statement) -> Document:
    """A write statement as the profiler shows it: with defaults and the command's comment."""
    fields = dict(statement.options)
    if statement.update is not None:
        fields |= {"multi": statement.multi, "upsert": statement.upsert}
    if type(hint := fields.get("hint")) is str:
        fields["hint"] = {"$hint": hint}
    if "comment" in operation.arguments:
        fields["comment"] = operation.arguments["comment"]
    return {name: fields[name] for name in _STATEMENT_FIELDS if name in fields}


def _command_facts(operation: Operation, trace: Trace) -> Document:
    facts: Document = {"command": truncated(without_secrets(operation), _SHOWN_BYTES)}
    cursor, continues = trace.cursor, operation.command.name == "getMore"
    if cursor is not None and continues:
        facts["originatingCommand"] = truncated(cursor.operation.body, _SHOWN_BYTES)
    if cursor is not None and cursor.id:
        facts["cursorid"] = Int64(cursor.id)
    facts |= _reads(trace)
    if operation.command.name == "insert":
        facts["ninserted"] = trace.outcome.get("n", 0)
    elif operation.command.name == "findAndModify" and trace.statements:
        facts |= _writes(trace.statements[-1][0])
    if cursor is not None or trace.has_batch:
        if cursor is None or cursor.exhausted:
            facts["cursorExhausted"] = True
        facts["nreturned"] = trace.returned
    return facts


def _reads(work: Work) -> Document:
    if not work.plans:
        return {}
    facts: Document = {"keysExamined": work.keys_examined, "docsExamined": work.documents_examined}
    if any(plan.blocking_sort for plan in work.plans):
        facts["hasSortStage"] = True
    return facts


def _writes(statement: Statement) -> Document:
    if statement.update is None:
        return {"ndeleted": statement.matched}
    upserted = int(statement.upserted is not None)
    return {"nMatched": statement.matched, "nModified": statement.modified, "nUpserted": upserted}


def _entry(operation: Operation, facts: Document, work: Work, error: MongoError | None) -> Document:
    clock, client, namespace = operation.node.clock, operation.client, namespace_of(operation)
    entry: Document = {
        "op": OP_TYPES.get(operation.command.name, "command"),
        "ns": f"{namespace.db}.{namespace.name or '$cmd'}",
        **facts,
    }
    if error is not None:
        entry |= {"ok": 0.0, "errMsg": error.message}
        entry |= {"errName": code_name(error.code), "errCode": error.code}
    entry |= {"protocol": "op_msg", "millis": int((clock.monotonic() - operation.started) * 1000)}
    if work.plans:
        entry["planSummary"] = work.summary
    entry |= {"ts": date_from_millis(clock.millis()), "client": client.host}
    if app_name := app_name_of(operation):
        entry["appName"] = app_name
    identity = client.identity.decode(errors="surrogateescape")
    user, _, db = identity.rpartition("@")
    return entry | {"allUsers": [{"user": user, "db": db}] if identity else [], "user": identity}


def _sample_rate(value: Any, path: str) -> float:
    rate = double(value, path)
    if not 0 <= rate <= 1:
        raise bad_value("'sampleRate' must be between 0.0 and 1.0 inclusive")
    return rate


def _compile_filter(operation: Operation, spec: Any) -> Filter | None:
    if spec == "unset":
        return None
    if type(spec) is not dict:
        raise bad_value("Expected an object, or the string 'unset'.")
    context = Context(operation, Namespace(operation.db, PROFILE))
    compiled = compile_filter(spec, context, frozenset({"$expr"}))
    nodes = [compiled.root]
    while nodes:
        node = nodes.pop()
        if not node.path:
            nodes += node.children
        elif (field := node.path.partition(".")[0]) not in _FILTERABLE:
            raise unsupported(f"the field '{field}' in a profile filter")
    return compiled


@command(
    "profile", {"profile": whole, "slowms": whole, "sampleRate": _sample_rate, "filter": anything}
)
async def profile(operation: Operation) -> Document:
    profiler, options, db = operation.node.part(Profiler), operation.arguments, operation.db
    previous = profiler.filters.get(db)
    wanted = _compile_filter(operation, options["filter"]) if "filter" in options else previous
    reply: Document = {
        "was": profiler.level(db),
        "slowms": integer(profiler.slow_millis),
        "sampleRate": profiler.sample_rate,
    }
    if previous is not None:
        reply["filter"] = previous.root.serialize()
    if previous is not None or wanted is not None:
        reply["note"] = _NOTE
    if (level := options.get("profile", -1)) in (0, 1, 2):
        if level:
            _profile_collection(operation)
        profiler.set_level(db, level)
    profiler.filters.pop(db, None)
    if wanted is not None:
        profiler.filters[db] = wanted
    profiler.slow_millis = options.get("slowms", profiler.slow_millis)
    profiler.sample_rate = options.get("sampleRate", profiler.sample_rate)
    return operation.profile.laid_out("profile", reply)
