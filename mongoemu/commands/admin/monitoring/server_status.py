"""`serverStatus`, `getDiagnosticData` and `top`: the counters that monitoring tools read."""

import os
import sys

from bson import Int64

from mongoemu.commands.admin.handshake import describe_role
from mongoemu.commands.admin.replica_set.management import get_status
from mongoemu.commands.table import COMMANDS, all_commands, command
from mongoemu.execution.reports.storage import collection_report
from mongoemu.node.monitoring.traces import OP_TYPES
from mongoemu.node.operation import Handler, Operation
from mongoemu.node.sessions import ABORTED, COMMITTED
from mongoemu.node.state import Node
from mongoemu.node.topology import REPLICA_SET, ROUTER, STANDALONE
from mongoemu_storage.namespaces import OPLOG, Namespace
from mongoemu_storage.values.types import Document, date_from_millis, is_true

_OWN_COUNTER = OP_TYPES | {"find": "queries"}


def _longs(**counts: int) -> Document:
    return {name: Int64(count) for name, count in counts.items()}


def _asserts(node: Node) -> Document:
    failed = node.activity.failures.total()
    return {"regular": 0, "warning": 0, "msg": 0, "user": failed, "tripwire": 0, "rollovers": 0}


def _connections(node: Node) -> Document:
    return {
        "current": len(node.clients),
        "available": node.most_clients - len(node.clients),
        "totalCreated": node.clients_seen,
        "rejected": node.clients_rejected,
        "active": len(node.operations),
    }


def _global_lock(node: Node) -> Document:
    busy = [operation for operation in node.operations.values() if operation.locked]
    writers = sum(operation.command.writes for operation in busy)
    queued = 0 if node.write_lock is None else len(node.write_lock.waiting)
    return {
        "totalTime": Int64((node.clock.monotonic() - node.started) * 1e6),
        "currentQueue": {"total": queued, "readers": 0, "writers": queued},
        "activeClients": {"total": len(busy), "readers": len(busy) - writers, "writers": writers},
    }


def _network(node: Node) -> Document:
    activity = node.activity
    return _longs(
        bytesIn=activity.bytes_in, bytesOut=activity.bytes_out, numRequests=node.operations_seen
    )


def _operation_counters(node: Node) -> Document:
    counts, statements = node.command_counts, node.activity.statements
    return _longs(
        insert=statements["insert"],
        query=counts["find"] + counts["aggregate"],
        update=statements["update"],
        delete=statements["delete"],
        getmore=counts["getMore"],
        command=sum(count for name, count in counts.items() if name not in _OWN_COUNTER),
    )


def _replication(operation: Operation) -> Document | None:
    node = operation.node
    if node.topology.kind != REPLICA_SET:
        return None
    role = describe_role(operation, "isWritablePrimary")
    rollbacks = node.members.member_of(operation.client).rollbacks if node.members else 0
    return {"topologyVersion": operation.endpoint.version, **role, "rbid": 1 + rollbacks}


def _storage_engine(node: Node) -> Document:
    """Drivers and their suites choose features by the engine's name."""
    return {
        "name": "wiredTiger",
        "supportsCommittedReads": True,
        "supportsSnapshotReadConcern": True,
        "readOnly": False,
        "persistent": node.disk is not None,
    }


def _transactions(node: Node) -> Document:
    open_ones, ended = node.sessions.transactions.values(), node.sessions.ended_transactions
    active = sum(session.holder is not None for session in open_ones)
    return _longs(
        currentActive=active,
        currentInactive=len(open_ones) - active,
        currentOpen=len(open_ones),
        totalAborted=ended[ABORTED],
        totalCommitted=ended[COMMITTED],
        totalStarted=ended.total() + len(open_ones),
    )


def _memory(_: Node) -> Document:
    """The `mem` section. `resident` is the process's peak, in megabytes."""
    if sys.platform == "win32":
        return {"bits": 64, "supported": False}
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit >> 20
    return {"bits": 64, "resident": peak, "virtual": peak, "supported": True}


def _metrics(node: Node) -> Document:
    cursors, failures = node.cursors.by_id.values(), node.activity.failures
    commands = {
        entry.name: _longs(failed=failures[entry.name], total=node.command_counts[entry.name])
        for entry in all_commands(node.profile.version)
    }
    open_cursors = _longs(
        noTimeout=sum(cursor.no_timeout for cursor in cursors),
        pinned=sum(cursor.pinned_by is not None for cursor in cursors),
        total=len(cursors),
    )
    return {
        "commands": commands,
        "cursor": {"timedOut": Int64(node.cursors.timed_out), "open": open_cursors},
    }


_SECTIONS = {
    "asserts": _asserts,
    "connections": _connections,
    "globalLock": _global_lock,
    "logicalSessionRecordCache": lambda node: {"activeSessionsCount": len(node.sessions.by_key)},
    "network": _network,
    "opcounters": _operation_counters,
    "storageEngine": _storage_engine,
    "transactions": _transactions,
    "mem": _memory,
    "metrics": _metrics,
}


@command("serverStatus")
async def server_status(operation: Operation) -> Document:
    node = operation.node
    uptime = node.clock.monotonic() - node.started
    status = {
        "host": operation.endpoint.host,
        "version": node.profile.release,
        "process": "mongos" if node.topology.kind == ROUTER else "mongod",
        "pid": Int64(os.getpid()),
        "uptime": float(int(uptime)),
        "uptimeMillis": Int64(uptime * 1000),
        "uptimeEstimate": Int64(uptime),
        "localTime": date_from_millis(node.clock.millis()),
    }
    for name, describe in _SECTIONS.items():
        if is_true(operation.arguments.get(name, True)):
            status[name] = describe(node)
    if is_true(operation.arguments.get("repl", True)) and (role := _replication(operation)):
        status["repl"] = role
    return status


@command("getDiagnosticData", admin_only=True)
async def diagnostic_data(operation: Operation) -> Document:
    """The reports that mongod samples every second, as they are now."""
    node = operation.node
    reports: Document = {}
    if node.topology.kind != STANDALONE and not node.topology.awaits_address:
        reports["replSetGetStatus"] = await _reply_of(get_status, operation)
        reports[f"{OPLOG}.stats"] = collection_report(operation, OPLOG, {"storageStats": {}})
    reports["serverStatus"] = await _reply_of(server_status, operation)
    now = date_from_millis(node.clock.millis())
    timed = {name: {"start": now, **report, "end": now} for name, report in reports.items()}
    return {"data": {"start": now, **timed, "end": now}}


async def _reply_of(handler: Handler, operation: Operation) -> Document:
    reply = await handler(operation)
    assert isinstance(reply, dict)
    return {**reply, "ok": 1.0}


@command("top", admin_only=True)
async def top(operation: Operation) -> Document:
    node = operation.node
    namespaces = sorted((collection.namespace for collection in node.catalog), key=str)
    totals = {str(namespace): _usage(node, namespace) for namespace in namespaces}
    return {"totals": {"note": "all times in microseconds", **totals}}


def _usage(node: Node, namespace: Namespace) -> Document:
    used = set(node.activity.usage.get(namespace, ()))
    writes = {name for name in used if COMMANDS[name].writes}
    groups = {
        "total": used,
        "readLock": used - writes,
        "writeLock": writes,
        **{counter: {name} for name, counter in _OWN_COUNTER.items()},
        "commands": used - _OWN_COUNTER.keys(),
    }
    return {
        group: dict(zip(("time", "count"), node.activity.total(namespace, commands)))
        for group, commands in groups.items()
    }
