"""Finds the documents under a name: stored ones, or those that are computed when they are read."""

from mongoemu.execution.kinds.oplog import oplog_of
from mongoemu.node.operation import Operation
from mongoemu_storage.namespaces import BUCKETS_PREFIX, OPLOG, SYSTEM_VIEWS, Namespace
from mongoemu_storage.tables import Table


def table_of(operation: Operation, namespace: Namespace) -> Table | None:
    """The documents under a name as the operation sees them; None for a view or an unused name."""
    snapshot, catalog = operation.snapshot, operation.node.catalog
    collection = catalog.get(namespace) if snapshot is None else snapshot.collection(namespace)
    if collection is None:
        if namespace.name.startswith(BUCKETS_PREFIX):
            from mongoemu.execution.kinds.time_series.buckets import buckets_table

            return buckets_table(operation, namespace)
        if namespace == OPLOG:
            return oplog_of(operation)
        if namespace.db in ("config", "local"):
            from mongoemu.execution.kinds.server_documents import derived_table

            return derived_table(operation, namespace)
        return None
    if "viewOn" in collection.source.options:
        return None
    if namespace.name == SYSTEM_VIEWS:
        from mongoemu.execution.kinds.system_views import views_table

        return views_table(operation, collection)
    return collection if snapshot is None else snapshot.table(namespace)
