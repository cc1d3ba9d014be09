"""Where commands meet `local.oplog.rs`, which is not in the catalog."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mongoemu_storage.namespaces import OPLOG

if TYPE_CHECKING:
    from mongoemu.node.operation import Operation
    from mongoemu_storage.tables import Table


def oplog_of(operation: Operation) -> Table:
    """A `find` or `count` on it reads only the stretch of time that its filter allows."""
    from mongoemu.changes.oplog import Oplog

    query = None
    if operation.command.name in ("find", "count") and operation.namespace == OPLOG:
        query = operation.arguments.get("filter", operation.arguments.get("query"))
    return Oplog(operation.node.log, query)
