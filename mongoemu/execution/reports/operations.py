"""What is going on now, and the `$currentOp` stage."""

import sys
from collections.abc import Iterator
from typing import Any

from bson import Int64

from mongoemu.execution.reports.source import operation_of
from mongoemu.node.client import Client
from mongoemu.node.cursors import Cursor
from mongoemu.node.monitoring.traces import OP_TYPES, truncated, without_sequences
from mongoemu.node.operation import Operation
from mongoemu.node.sessions import Session
from mongoemu.node.state import Node
from mongoemu.query.context import Context
from mongoemu.query.fields import Dated, Fields, anything, optional_bool
from mongoemu.query.pipeline import COLLECTIONLESS
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Stage, in_batches
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, failed_to_parse, type_mismatch
from mongoemu_storage.values.types import Document, date_from_millis, type_name

_SWITCHES = (
    "idleConnections",
    "idleCursors",
    "idleSessions",
    "truncateOps",
)
_STAGE = Fields(
    {
        **dict.fromkeys(_SWITCHES, optional_bool),
        "allUsers": anything,
        "localOps": anything,
        "backtrace": Dated(optional_bool, until="8.3"),
        "targetAllNodes": Dated(optional_bool, since="8.0"),
    }
)
_TRUNCATED_BYTES = 1024


def _time_text(seconds: float) -> str:
    text: str = date_from_millis(int(seconds * 1000)).isoformat(timespec="milliseconds")
    return f"{text}+00:00"


def _of_client(node: Node, client: Client, active: bool) -> Document:
    return {
        "type": "op",
        "host": (client.member or node.endpoint).host,
        "desc": f"conn{client.id}",
        "connectionId": client.id,
        "client": client.address,
        **({"appName": client.app_name} if client.app_name else {}),
        **({"clientMetadata": client.metadata} if client.metadata else {}),
        "active": active,
        "currentOpTime": _time_text(node.clock.seconds()),
    }


def _of_operation(operation: Operation, most_bytes: int) -> Document:
    node, session = operation.node, operation.session
    seconds = node.clock.monotonic() - operation.started
    row = _of_client(node, operation.client, True)
    row |= {"isFromUserConnection": True, "threaded": True, "opid": operation.id}
    if operation.killed is not None:
        row["killPending"] = True
    if session is not None:
        row["lsid"] = session.lsid
        if operation.transaction is not None:
            row["transaction"] = _of_transaction(node, session)
    named = operation.namespace if operation.namespace.db else Namespace(operation.db, "$cmd")
    row |= {
        "secs_running": Int64(seconds),
        "microsecs_running": Int64(seconds * 1e6),
        "op": OP_TYPES.get(operation.command.name, "command"),
        "ns": str(operation.locked[0] if operation.locked else named),
        "redacted": False,
        "command": truncated(without_sequences(operation), most_bytes),
    }
    if operation.plan is not None:
        row["planSummary"] = operation.plan.summary
    for cursor in node.cursors.by_id.values():
        if cursor.pinned_by is operation:
            row["cursor"] = _of_cursor(cursor, most_bytes)
    held_back = node.write_lock is not None and operation in node.write_lock.waiting
    return {**row, "waitingForLock": held_back or node.locks.is_waiting(operation)}


def _of_transaction(node: Node, session: Session) -> Document:
    started = session.transaction_started
    return {
        "parameters": {
            "txnNumber": Int64(session.record.number),
            "autocommit": False,
            "readConcern": session.first_arguments.get("readConcern", {"level": "local"}),
        },
        "startWallClockTime": _time_text(started),
        "timeOpenMicros": Int64((node.clock.seconds() - started) * 1e6),
        "expiryTime": _time_text(started + node.parameters["transactionLifetimeLimitSeconds"]),
    }


def _of_idle_session(node: Node, session: Session) -> Document:
    return {
        "type": "idleSession",
        "host": node.topology.host,
        "desc": "inactive transaction",
        "lsid": session.lsid,
        "transaction": _of_transaction(node, session),
        "waitingForLock": False,
        "active": False,
    }


def _of_cursor(cursor: Cursor, most_bytes: int) -> Document:
    first = cursor.operation
    return {
        "cursorId": Int64(cursor.id),
        "lastAccessDate": date_from_millis(int(cursor.last_used * 1000)),
        "noCursorTimeout": cursor.no_timeout,
        "tailable": cursor.is_change_stream or bool(first.arguments.get("tailable")),
        "awaitData": cursor.awaits_data,
        "originatingCommand": truncated(without_sequences(first), most_bytes),
    }


def _of_idle_cursor(node: Node, cursor: Cursor, most_bytes: int) -> Document:
    plan = cursor.operation.plan
    return {
        "type": "idleCursor",
        "host": node.topology.host,
        "ns": str(cursor.namespace),
        **({} if cursor.session is None else {"lsid": cursor.session.lsid}),
        **({} if plan is None else {"planSummary": plan.summary}),
        "cursor": _of_cursor(cursor, most_bytes),
    }


def operation_rows(asker: Operation, options: Document) -> Iterator[Document]:
    def visible(identity: bytes) -> bool:
        return options.get("allUsers") or identity == asker.client.identity

    node, most_bytes = asker.node, _TRUNCATED_BYTES if options.get("truncateOps") else sys.maxsize
    running = {each.client: each for each in node.operations.values()}
    for client in node.clients.values():
        if visible(client.identity):
            if client in running:
                yield _of_operation(running[client], most_bytes)
            elif options.get("idleConnections"):
                yield _of_client(node, client, False)
    if options.get("idleSessions", True):
        for session in node.sessions.transactions.values():
            if session.holder is None and visible(session.identity):
                yield _of_idle_session(node, session)
    if options.get("idleCursors"):
        for cursor in node.cursors.by_id.values():
            if cursor.pinned_by is None and visible(cursor.identity):
                yield _of_idle_cursor(node, cursor, most_bytes)


@stage("$currentOp", collectionless=True, stable=False, in_transaction=False)
def _current_operations_stage(spec: Any, context: Context) -> Stage:
    if type(spec) is not dict:
        message = f"$currentOp options must be specified in an object, but found: {type_name(spec)}"
        raise type_mismatch(message)
    for name, value in _STAGE.in_version(context.profile.version)(spec, "$currentOp").items():
        if type(value) is not bool:
            raise type_mismatch(
                f"The '{name}' parameter of the $currentOp stage must be a boolean value, but "
                f"found: {type_name(value)}"
            )
    if context.namespace != Namespace("admin", COLLECTIONLESS):
        message = "$currentOp must be run against the 'admin' database with {aggregate: 1}"
        raise MongoError(codes.InvalidNamespace, message)
    if spec.get("targetAllNodes"):
        raise failed_to_parse(
            "The 'localOps' parameter of the $currentOp stage cannot be true when 'targetAllNodes' "
            "is also true"
            if spec.get("localOps")
            else "$currentOp supports targetAllNodes parameter only for sharded clusters"
        )
    return Stage(lambda _: in_batches(list(operation_rows(operation_of(context), spec))))
