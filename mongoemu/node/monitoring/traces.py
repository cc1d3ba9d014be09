"""What a command did, gathered only while the profiler, `--verbose` or a test is watching."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from mongoemu.node.command import Reply
from mongoemu.node.operation import CloseConnection, Handler, Operation
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.node.cursors import Cursor
    from mongoemu.query.planner import Plan

OP_TYPES = {
    "find": "query",
    "getMore": "getmore",
    "insert": "insert",
    "update": "update",
    "delete": "remove",
}
"""The `op` that `currentOp` and the profiler show for a command. For others it is "command"."""

_SECRET_FIELDS = ("pwd", "payload", "key", "speculativeAuthenticate")
_COMMANDS_WITH_SECRETS = frozenset(
    {"createUser", "updateUser", "saslStart", "saslContinue", "authenticate", "hello", "isMaster"}
)


class Statement(Protocol):
    """An update or delete, as far as the profiler reads it."""

    matched: int
    modified: int
    multi: bool
    upsert: bool
    options: Document

    @property
    def update(self) -> object | None: ...

    @property
    def upserted(self) -> object | None: ...


class Work:
    """The plans of a command or statement, and how much they have read since they were added."""

    _keys_before = _documents_before = 0

    def __init__(self) -> None:
        self.plans: list[Plan] = []

    def continue_plan(self, plan: Plan) -> None:
        self.plans.append(plan)
        self._keys_before += plan.keys_examined
        self._documents_before += plan.documents_examined

    @property
    def summary(self) -> str:
        return ", ".join(dict.fromkeys(plan.summary for plan in self.plans))

    @property
    def keys_examined(self) -> int:
        return sum(plan.keys_examined for plan in self.plans) - self._keys_before

    @property
    def documents_examined(self) -> int:
        return sum(plan.documents_examined for plan in self.plans) - self._documents_before


class Trace(Work):
    """What one command did. Execution fills it in through `operation.trace`."""

    cursor: Cursor | None = None
    has_batch = False  # also a short result has one, without a cursor
    returned = 0
    error: MongoError | None = None

    def __init__(self) -> None:
        self.plans = []
        self.statements: list[tuple[Statement, Work]] = []
        # The plans that read other collections: by namespace and summary, then by the joined path.
        self.joins: dict[tuple[str, str], dict[str | None, Plan]] = {}
        self.hints: dict[str, None] = {}  # why a search may have found less than was expected
        self.reply: Reply = {}

    def add_statement(self, statement: Statement) -> None:
        self.statements.append((statement, Work()))

    def add_plan(self, plan: Plan) -> None:
        self.plans.append(plan)
        if self.statements:
            self.statements[-1][1].plans.append(plan)

    def add_batch(self, cursor: Cursor | None, size: int) -> None:
        self.cursor, self.returned, self.has_batch = cursor, size, True

    @property
    def outcome(self) -> Document:
        """The reply's fields. A cursor's batch is not worth decoding."""
        if isinstance(self.reply, list):
            fields = b"" if self.cursor or self.has_batch else b"".join(self.reply)
            self.reply = codec.decode(codec.enclose(fields))
        return self.reply

    @property
    def write_errors(self) -> list[Document]:
        errors: list[Document] = self.outcome.get("writeErrors", [])
        return errors


async def traced(
    operation: Operation, proceed: Handler, finished: Callable[[Operation, Trace], None]
) -> Reply:
    """Run the command, and call `finished` before its reply goes out."""
    outer = operation.trace
    is_first = "getMore" not in operation.body
    trace = operation.trace = outer or (Trace() if is_first else _continued_trace(operation))
    try:
        trace.reply = reply = await proceed(operation)
        return reply
    except MongoError as error:
        trace.error = error
        raise
    except CloseConnection:
        trace.error = MongoError(codes.SocketException, "the connection was closed")
        raise
    finally:
        operation.trace = outer  # a cursor keeps its first operation
        finished(operation, trace)


def _continued_trace(operation: Operation) -> Trace:
    trace = Trace()
    if isinstance(number := operation.body["getMore"], int):
        trace.cursor = operation.node.cursors.by_id.get(number)
        if trace.cursor is not None and trace.cursor.operation.plan is not None:
            trace.continue_plan(trace.cursor.operation.plan)
    return trace


def without_secrets(operation: Operation) -> Document:
    body = operation.body
    if operation.command.name not in _COMMANDS_WITH_SECRETS:
        return body
    return {name: "xxx" if name in _SECRET_FIELDS else value for name, value in body.items()}


def truncated(command: Document, most_bytes: int) -> Document:
    """The command, or the start of its text if it is too large."""
    if len(codec.encode(command)) <= most_bytes:
        return command
    comment = {"comment": command["comment"]} if "comment" in command else {}
    return {"$truncated": render(command)[: most_bytes - 3] + "...", **comment}


def without_sequences(operation: Operation) -> Document:
    """The command as `currentOp` and refusals show it, with its secrets masked too."""
    shown = without_secrets(operation)
    return {name: value for name, value in shown.items() if name not in operation.sequences}
