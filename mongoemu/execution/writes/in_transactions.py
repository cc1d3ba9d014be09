"""The collections that a transaction may not write to."""

from mongoemu.execution.kinds.choice import kind_of
from mongoemu.node.command import Command
from mongoemu.node.operation import Operation
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError


def check_write_in_transaction(operation: Operation, namespace: Namespace) -> None:
    if namespace.name.startswith("system."):
        message = f"Cannot write to system collection {namespace} within a transaction."
        raise MongoError(50791, message)
    assert operation.transaction is not None
    operation.transaction.require_unaltered(namespace)
    kind = kind_of(operation.collection(namespace))
    kind.check_transaction_write(operation.command.name, namespace)


def check_uncapped(command: Command, collection: Collection) -> None:
    if "capped" not in collection.options or command.name == "createIndexes":
        return
    if command.name == "delete":
        message = "Cannot remove from a capped collection in a multi-document transaction"
        raise MongoError(codes.IllegalOperation, f"{message}: {collection.namespace}")
    raise MongoError(
        codes.OperationNotSupportedInTransaction,
        f"Collection '{collection.namespace}' is a capped collection. Writes in transactions are "
        "not allowed on capped collections.",
    )
