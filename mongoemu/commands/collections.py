"""The commands that make, drop and rename collections."""

from mongoemu.commands.creation import create_collection
from mongoemu.commands.names import check_writable
from mongoemu.commands.operation import Operation
from mongoemu.commands.table import command
from mongoemu_storage.values import Document


@command("create", on_collection=True, writes=True, in_transaction=True, stable=True)
async def create(operation: Operation) -> Document:
    check_writable(operation.namespace)
    if operation.collection(operation.namespace) is None:
        options = {
            k: v for k, v in operation.arguments.items() if k not in operation.command.fields.kinds
        }
        create_collection(operation, operation.namespace, options)
    return {}


@command("drop", {}, on_collection=True, writes=True, stable=True)
async def drop(operation: Operation) -> Document:
    node, namespace = operation.node, operation.namespace
    async with node.gates.exclusive(operation, namespace):
        collection = node.catalog.get(namespace)
        if collection is None:
            return {}
        node.catalog.drop(collection)
    indexes = {} if collection.is_view else {"nIndexesWas": len(collection.indexes)}
    return {**indexes, "ns": str(namespace)}


@command("dropDatabase", {}, writes=True, stable=True)
async def drop_database(operation: Operation) -> Document:
    node = operation.node
    names = [collection.namespace for collection in node.catalog.collections_of(operation.db)]
    async with node.gates.exclusive(operation, *names):
        node.catalog.drop_database(operation.db)
    return {}
