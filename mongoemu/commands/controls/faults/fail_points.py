"""MongoDB's fail points, and `configureFailPoint`, which turns them on and off."""

from __future__ import annotations

import math
from random import Random
from typing import Any

import trio
from bson import Int64

from mongoemu.commands.table import command
from mongoemu.node.arguments import exact_long
from mongoemu.node.command import Reply
from mongoemu.node.cursors import Cursor
from mongoemu.node.limits.interruption import time_limit_exceeded
from mongoemu.node.monitoring.instruments import Instrument, app_name_of, namespace_of
from mongoemu.node.operation import CloseConnection, Handler, Operation
from mongoemu.node.state import Node
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options, type_mismatch
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.types import INT32_MAX, NUMBER_TYPES, Document, clamped_long

_NAMES = (
    "failCommand",
    "failGetMoreAfterCursorCheckout",
    "maxTimeAlwaysTimeOut",
    "maxTimeNeverTimeOut",
    "onPrimaryTransactionalWrite",
)
STOP_REPLICATION = ("stopReplProducer", "rsSyncApplyStop")
_CODES_WITH_EXTRA_INFO = (codes.DuplicateKey, codes.DocumentValidationFailure)


def _whole(value: Any) -> int | None:
    """The value as a whole number, or None: mongod ignores an option that is not one."""
    is_whole = type(value) in NUMBER_TYPES and not compare(value, clamped_long(value))
    return clamped_long(value) if is_whole else None


def _count(mode: Document, name: str) -> int:
    count = exact_long(mode[name], name)
    if not 0 <= count <= INT32_MAX:
        fault = "must be positive" if count < 0 else "is too large"
        raise bad_value(f"'{name}' option to 'mode' {fault}")
    return count


def _probability(value: Any) -> float:
    if type(value) not in NUMBER_TYPES:
        message = "the 'activationProbability' option to 'mode' must be a double between 0 and 1"
        raise type_mismatch(message)
    probability = float(str(value))
    if not 0 <= probability <= 1:
        raise bad_value(f"activationProbability must be between 0.0 and 1.0; found {probability:g}")
    return probability


class _Mode:
    """When a fail point fires."""

    def __init__(self, mode: Any) -> None:
        self.times: int | None = None  # None means always
        self.skip = 0
        self.probability = 1.0
        self._random = Random()  # the host process's own sequence is left alone
        if type(mode) is str:
            if mode not in ("off", "alwaysOn"):
                raise bad_value(f"unknown mode: {mode}")
            self.times = 0 if mode == "off" else None
        elif type(mode) is not dict:
            raise type_mismatch("'mode' must be a string or JSON object")
        elif "times" in mode:
            self.times = _count(mode, "times")
        elif "skip" in mode:
            self.skip = _count(mode, "skip")
        elif "activationProbability" in mode:
            self.probability = _probability(mode["activationProbability"])
        else:
            raise bad_value(
                "'mode' must be one of 'off', 'alwaysOn', '{times:n}', '{skip:n}' or "
                "'{activationProbability:p}'",
            )

    def fires(self) -> bool:
        if self.skip:
            self.skip -= 1
            return False
        if self.times is not None:
            self.times -= 1
        return self._random.random() < self.probability


class FailPoints(Instrument):
    """The fail points of one server, or of one member of a replica set."""

    def __init__(self, node: Node, member: object) -> None:
        super().__init__(node)
        self.key = FailPoints, member
        self.entered = dict.fromkeys(_NAMES, 0)
        self._modes: dict[str, _Mode] = {}  # of those that are on
        self._data: dict[str, Document] = {}

    def configure(self, name: str, mode: _Mode, data: Document) -> None:
        self._modes[name], self._data[name] = mode, data
        self.install()
        if mode.times == 0:
            self._turn_off(name)

    def remove(self) -> None:
        self._modes.clear()
        super().remove()

    def fire(self, name: str) -> Document | None:
        """Count one pass of the fail point. Returns its data if it fires, and otherwise None."""
        mode = self._modes.get(name)
        if mode is None or not mode.fires():
            return None
        self.entered[name] += 1
        if mode.times == 0:
            self._turn_off(name)
        return self._data[name]

    async def __call__(self, operation: Operation, proceed: Handler) -> Reply:
        is_way_out = operation.command.name in ("configureFailPoint", "emuReset")
        if is_way_out or self.key != (FailPoints, operation.client.member):
            return await proceed(operation)
        arguments = operation.command.fields(operation.body, operation.command.path)
        await self._fail_command(operation, arguments)
        if operation.command.name == "getMore":
            self._fail_get_more(operation, arguments)
        elif arguments.get("maxTimeMS"):
            self._override_time_limit(operation)
        write = _TransactionalWrite(self)
        commits = "autocommit" not in arguments or operation.command.name == "commitTransaction"
        if commits and "txnNumber" in arguments:
            operation.before_commit = write.fire
        try:
            return await proceed(operation)
        finally:
            if operation.command.write_concern:
                self._fail_write_concern(operation)
            if write.closes_connection:
                raise CloseConnection

    def _turn_off(self, name: str) -> None:
        del self._modes[name]
        if not self._modes:
            self.remove()

    def _aimed_at(self, operation: Operation) -> Document:
        """The data of `failCommand` if that applies to this operation; otherwise empty."""
        data = self._data["failCommand"] if "failCommand" in self._modes else {}
        facts = {
            "threadName": f"conn{operation.client.id}",
            "appName": app_name_of(operation),
            "namespace": str(namespace_of(operation)),
        }
        if any(data.get(name, fact) != fact for name, fact in facts.items()):
            return {}
        listed = data.get("failCommands")
        named = type(listed) is list and any(name in listed for name in operation.command.names)
        return data if named or "failAllCommands" in data else {}

    async def _fail_command(self, operation: Operation, arguments: Document) -> None:
        data = self._aimed_at(operation)
        blocks, closes = data.get("blockConnection") is True, data.get("closeConnection") is True
        code = _whole(data.get("errorCode"))
        if not (blocks or closes or code is not None) or self.fire("failCommand") is None:
            return
        _override_labels(operation, data)
        if blocks:
            await operation.wait(trio.Event(), _block_seconds(data))
        if closes:
            raise CloseConnection
        if code is not None:
            error = MongoError(code, "Failing command via 'failCommand' failpoint")
            if code in _CODES_WITH_EXTRA_INFO and type(data.get("errorExtraInfo")) is dict:
                error.details = data["errorExtraInfo"]
            raise error
        if "maxTimeNeverTimeOut" not in self._modes and operation.command.name != "getMore":
            # The time spent blocked counts towards the limit, which does not cut it short.
            operation.limit_time(arguments.get("maxTimeMS"))
            operation.check_interrupt()

    def _fail_write_concern(self, operation: Operation) -> None:
        data = self._aimed_at(operation)
        if type(data.get("writeConcernError")) is dict and self.fire("failCommand") is not None:
            operation.response.write_concern_error = data["writeConcernError"]
            _override_labels(operation, data)

    def _override_time_limit(self, operation: Operation) -> None:
        if self.fire("maxTimeNeverTimeOut") is not None:
            operation.body, operation.template = {**operation.body, "maxTimeMS": 0}, None
        elif self.fire("maxTimeAlwaysTimeOut") is not None:
            raise time_limit_exceeded()

    def _fail_get_more(self, operation: Operation, arguments: Document) -> None:
        cursor = self.node.cursors.by_id.get(arguments.get("getMore", 0))
        if cursor is None or cursor.pinned_by is not None:
            return
        error = self._cursor_failure(cursor)
        if error is not None:
            operation.response.is_of_change_stream = cursor.is_change_stream
            self.node.cursors.remove(cursor)
            if cursor.session is not None and cursor.operation.transaction is not None:
                cursor.session.abort()
            raise error

    def _cursor_failure(self, cursor: Cursor) -> MongoError | None:
        if (data := self.fire("failGetMoreAfterCursorCheckout")) is not None:
            code = _whole(data.get("errorCode")) or codes.InternalError
            return MongoError(code, "Hit the 'failGetMoreAfterCursorCheckout' failpoint")
        if cursor.seconds_left != math.inf:
            if self.fire("maxTimeNeverTimeOut") is not None:
                cursor.seconds_left = math.inf
            elif self.fire("maxTimeAlwaysTimeOut") is not None:
                return time_limit_exceeded()
        return None


class _TransactionalWrite:
    """The fail point `onPrimaryTransactionalWrite`, for one command.

    The command goes on after the fail point has closed its connection.
    """

    def __init__(self, fail_points: FailPoints) -> None:
        self.closes_connection = False
        self._fail_points = fail_points

    def fire(self, operation: Operation) -> None:
        data = self._fail_points.fire("onPrimaryTransactionalWrite")
        if data is None:
            return
        self.closes_connection |= data.get("closeConnection") is not False
        if (code := _whole(data.get("failBeforeCommitExceptionCode"))) is not None:
            raise MongoError(
                code,
                f"Failing write for {operation.session}:{operation.arguments['txnNumber']:d} due "
                "to failpoint. The write must not be reflected.",
            )


def _override_labels(operation: Operation, data: Document) -> None:
    if type(data.get("errorLabels")) is list:
        operation.response.error_labels = data["errorLabels"]


def _block_seconds(data: Document) -> float:
    millis = _whole(data.get("blockTimeMS"))
    if millis is None:
        raise invalid_options("must specify 'blockTimeMS' when 'blockConnection' is true")
    if millis < 0:
        raise invalid_options("'blockTimeMS' must be non-negative")
    return millis / 1000


def parse_fail_point(operation: Operation, known: tuple[str, ...]) -> tuple[str, _Mode, Document]:
    body, node = operation.body, operation.node
    if not node.parameters["enableTestCommands"]:
        raise MongoError(codes.CommandNotFound, "no such command: 'configureFailPoint'")
    name = body["configureFailPoint"] if type(body["configureFailPoint"]) is str else ""
    if name not in known:
        raise MongoError(
            codes.FailPointSetFailed,
            f"{name} not found: mongoemu has only the fail points {', '.join(_NAMES)}, and "
            f"with --members, {' and '.join(STOP_REPLICATION)}",
        )
    if "mode" not in body:
        message = "When setting a failpoint, you must supply a 'mode'"
        raise MongoError(codes.IllegalOperation, message)
    mode, data = _Mode(body["mode"]), body.get("data", {})
    if type(data) is not dict:
        raise type_mismatch("the 'data' option must be a JSON object")
    return name, mode, data


@command("configureFailPoint", admin_only=True)
async def configure_fail_point(operation: Operation) -> Document:
    name, mode, data = parse_fail_point(operation, _NAMES)
    unused = FailPoints(operation.node, operation.client.member)
    fail_points = operation.node.parts.setdefault(unused.key, unused)
    fail_points.configure(name, mode, data)
    return {"count": Int64(fail_points.entered[name])}
