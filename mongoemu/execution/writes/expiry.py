"""TTL: deleting the documents whose time is up by the server's wall clock."""

from collections.abc import Iterator
from contextlib import suppress

from mongoemu.execution.kinds.choice import kind_of
from mongoemu.node.client import Client
from mongoemu.node.command import Command
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu.query.indexes import definition_of
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import INT64_MIN, Document, date_from_millis

_DELETE = Command("delete", on_collection=True, writes=True)


async def expire_documents(node: Node) -> None:
    """One pass over all collections. What would wait for a transaction is left to a later pass."""
    for collection in node.catalog:
        if not node.topology.writable or node.write_lock is not None:
            return
        has_expiry = any(_deletions(collection, node.clock.millis()))
        if has_expiry and not node.locks.is_stalled(collection.namespace):
            with suppress(MongoError):  # killed; the next pass tries again
                await _expire(node, collection.namespace)


def _deletions(collection: Collection, now: int) -> Iterator[Document]:
    options = collection.options
    for expired in kind_of(collection).expired(now):
        yield {"q": expired}
    for index in collection.indexes:
        spec = index.spec
        seconds = (options if "clustered" in spec else spec).get("expireAfterSeconds")
        if seconds is not None and not definition_of(index).kind:
            limit = date_from_millis(max(now - seconds * 1000, INT64_MIN))
            expired = {definition_of(index).fields[0]: {"$lte": limit}}
            yield {
                "q": {"$and": [expired, spec.get("partialFilterExpression", {})]},
                "collation": spec.get("collation", {"locale": "simple"}),
            }


async def _expire(node: Node, namespace: Namespace) -> None:
    from mongoemu.execution.writes.statements import Statement
    from mongoemu.execution.writes.writer import Writer

    body = {"delete": namespace.name, "$db": namespace.db}
    operation = Operation(node, Client(0, "TTLMonitor"), body, {})
    operation.command, operation.arguments = _DELETE, body
    operation.db, operation.namespace = namespace.db, namespace
    node.operations[operation.id] = operation
    try:
        await node.locks.acquire(operation, namespace)
        collection = node.catalog.get(namespace)  # it may have changed during any wait
        for deletion in _deletions(collection, node.clock.millis()) if collection else ():
            statement = Statement(Writer(operation, namespace), deletion["q"], None, True, deletion)
            statement.skips_blocked = True
            await statement.run()
    finally:
        del node.operations[operation.id]
        node.locks.release(operation)
