"""The `createIndexes` command."""

from typing import Any

from mongoemu.commands.checks.concerns import unmet
from mongoemu.commands.table import command
from mongoemu.execution.catalog.creation import create_collection, separate_indexes
from mongoemu.execution.catalog.index_builds import add_indexes, new_indexes
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.rules import query_context
from mongoemu.execution.shapes import compiled_once
from mongoemu.execution.writes.writer import Writer
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.fields import OBJECT, array_of, flag, uuid, whole, wrong_type
from mongoemu.query.indexes.specifications import known_options, stored_spec
from mongoemu_storage.collection import Collection
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec import identical
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse
from mongoemu_storage.values.types import NUMBER_TYPES, Document, clamped_long


def _commit_quorum(value: Any, path: str) -> int | str:
    if value == "":
        raise failed_to_parse("commitQuorum can't be an empty string")
    if type(value) is str:
        if value not in ("majority", "votingMembers"):
            raise unmet(value)
        return value
    if type(value) not in NUMBER_TYPES:
        raise wrong_type(value, path, "int, long, double, string, decimal")
    if not 0 <= clamped_long(value) <= 50:
        message = "commitQuorum has to be a non-negative number and not greater than 50"
        raise failed_to_parse(message)
    return clamped_long(value)


def _check_quorum(operation: Operation, quorum: int | str) -> None:
    members = operation.node.topology.config["members"]
    if isinstance(quorum, int) and quorum > sum(not each.get("arbiterOnly") for each in members):
        message = "Not enough data-bearing nodes to satisfy commit quorum"
        raise MongoError(codes.UnsatisfiableCommitQuorum, message)


@command(
    "createIndexes",
    {
        "indexes": array_of(OBJECT),
        "commitQuorum": _commit_quorum,
        "ignoreUnknownIndexOptions": flag,
        "v": whole,
        "collectionUUID": uuid,
    },
    required=["indexes"],
    on_collection=True,
    writes=True,
    in_transaction=True,
    stable=True,
)
async def create_indexes(operation: Operation) -> Document:
    options, namespace = operation.arguments, operation.namespace
    if "commitQuorum" in options:
        _check_quorum(operation, options["commitQuorum"])
    if not options["indexes"]:
        raise bad_value("Must specify at least one index to create")
    context = query_context(operation, namespace)
    lenient = options.get("ignoreUnknownIndexOptions")
    collection = operation.collection(namespace)
    unknown = [s for s in options["indexes"] if not _is_stored(s, collection, context)]
    specs = [_stored(operation, known_options(s) if lenient else s, context) for s in unknown]
    table = Writer(operation, namespace).table()
    for given, spec in zip(unknown, specs):
        kind_of(collection).check_index(given, spec)
        is_capped = collection is not None and collection.options.get("capped")
        if is_capped and "expireAfterSeconds" in spec and not operation.profile.ttl_on_capped:
            message = "Cannot create a TTL index on a capped collection"
            raise MongoError(codes.CannotCreateIndex, message)
    indexes = new_indexes(specs, table, context) if specs else []
    collection = table.collection if table else create_collection(operation, namespace, {})
    reply: Document = {"numIndexesBefore": len(separate_indexes(collection))}
    if indexes:
        await add_indexes(operation, collection, indexes, context, is_new=table is None)
    reply["numIndexesAfter"] = len(separate_indexes(collection))
    if indexes or table is None:
        # A transaction indexes only new collections, which mongod reports as created automatically.
        reply["createdCollectionAutomatically"] = table is None or operation.transaction is not None
    reply["commitQuorum"] = (
        options.get("commitQuorum", "votingMembers") or operation.profile.least_commit_quorum
    )
    if len(indexes) < len(options["indexes"]):
        reply["note"] = "index already exists" if indexes else "all indexes already exist"
    return reply


def _stored(operation: Operation, given: Document, context: Context) -> Document:
    shared = compiled_once(operation, stored_spec, given, context)
    return dict(shared) if shared else stored_spec(given, context)


def _is_stored(given: Document, collection: Collection | None, context: Context) -> bool:
    """Whether an index with exactly this specification exists, so that it needs no checks.

    Applications ask for their indexes at every start, with the specification that made them.
    """
    if collection is None or context.collation or collection.is_view_in_mongod:
        return False
    given = {"v": 2, **given}
    for index in collection.indexes:
        if index.name == given.get("name") and index.spec.keys() == given.keys():
            return all(identical(index.spec[name], given[name]) for name in given)
    return False
