"""Makes `local.oplog.rs`, which is not in the catalog, readable by commands."""

from functools import partial

from mongoemu.node.operation import Operation
from mongoemu_storage.log.entries import Change
from mongoemu_storage.namespaces import OPLOG
from mongoemu_storage.tables import Table
from mongoemu_storage.values.errors import unsupported


def oplog_of(operation: Operation) -> Table:
    """The oplog as a table. A `find` or `count` gets only the range of `ts` in its filter."""
    from mongoemu.changes.oplog import Oplog

    query = None
    if operation.command.name in ("find", "count") and operation.namespace == OPLOG:
        query = operation.arguments.get("filter", operation.arguments.get("query"))
    return Oplog(
        operation.node.catalog, partial(_as_buckets, operation), partial(_end, operation), query
    )


def _end(operation: Operation) -> int:
    node = operation.node
    if node.members is None:
        return node.log.durable_end
    level = operation.arguments.get("readConcern", {}).get("level")
    return node.members.views.end_of(node.members.member_of(operation.client), level == "majority")


def _as_buckets(operation: Operation, change: Change) -> list[Change]:
    from mongoemu.execution.kinds.time_series.buckets import bucket_changes

    if operation.client.app_name != "mongodump":
        return bucket_changes(change)
    if change.record_id:
        # The dump has other buckets, so a replay would add the measurements a second time.
        raise unsupported("dumping the oplog entry of a write to a time-series collection")
    return [change]
