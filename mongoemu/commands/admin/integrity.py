"""The commands that check stored data: `validate`, `dbHash` and `filemd5`."""

from hashlib import md5

from mongoemu.commands.admin.monitoring.statistics import stored_collections
from mongoemu.commands.table import command
from mongoemu.execution.catalog.creation import separate_indexes
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.reads.reading import gathered
from mongoemu.execution.rules import query_context, validator_of
from mongoemu.node.command import LOCAL
from mongoemu.node.operation import Operation
from mongoemu.node.topology import STANDALONE
from mongoemu.query.fields import STRING, flag
from mongoemu.query.filters import compile_filter
from mongoemu.query.indexes import definition_of
from mongoemu.query.planner import Query, plan_query
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.namespaces import PROFILE, Namespace
from mongoemu_storage.records import documents_of
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, is_true, timestamp

_NON_COMPLIANT = (
    "Detected one or more documents not compliant with the collection's schema. "
    "Check logs for log id 5363500."
)
_VALIDATE_OPTIONS = ("background", "full", "enforceFastCount", "checkBSONConformance", "repair")
_CLASHING_OPTIONS = (
    ("background", "full"),
    ("background", "enforceFastCount"),
    ("background", "repair"),
    ("enforceFastCount", "repair"),
    ("checkBSONConformance", "repair"),
)


def _check_validate_options(operation: Operation) -> None:
    chosen = {name for name in _VALIDATE_OPTIONS if is_true(operation.arguments.get(name))}
    problems = [
        f"both {{ {one}: true }} and {{ {other}: true }} is not supported."
        for one, other in _CLASHING_OPTIONS
        if {one, other} <= chosen
    ]
    if "repair" in chosen and operation.node.topology.kind != STANDALONE:
        problems.append("{ repair: true } can only be performed in standalone mode.")
    if chosen and is_true(operation.arguments.get("metadata")):
        problems.append("{ metadata: true } is not supported with any other options")
    if problems:
        raise invalid_options(f"Running the validate command with {problems[0]}")


@command("validate", on_collection=True, read_concerns=LOCAL)
async def validate(operation: Operation) -> Document:
    """Builds each index afresh from the records, and compares."""
    _check_validate_options(operation)
    namespace = operation.namespace
    async with operation.node.locks.exclusive(operation, namespace, writers_only=True):
        if operation.view(namespace) is not None:
            raise MongoError(codes.CommandNotSupportedOnView, "Cannot validate a view")
        if (table := operation.table(namespace)) is None:
            message = f"Collection '{namespace}' does not exist to validate."
            raise MongoError(codes.NamespaceNotFound, message)
        collection = table.collection
        rebuilt = {index: index.empty_copy() for index in separate_indexes(collection)}
        validator = validator_of(operation, collection)
        count = non_compliant = 0
        for records in collection.scan():
            count += len(records)
            if validator is not None:
                non_compliant += sum(not validator.accepts(record.document) for record in records)
            for copy in rebuilt.values():
                copy.add_records(records)
            await operation.checkpoint()
    sound = {index.name: _same_entries(index, copy) for index, copy in rebuilt.items()}
    errors = [f"Index with name '{name}' has inconsistencies." for name in sound if not sound[name]]
    if count != collection.count:
        errors.append(f"The collection counts {collection.count} records, but has {count}.")
    counts = {
        "nInvalidDocuments": 0,
        "nNonCompliantDocuments": non_compliant,
        "nrecords": count,
        "nIndexes": len(rebuilt),
        "keysPerIndex": {index.name: index.entries for index in rebuilt},
        "indexDetails": {name: {"valid": valid} for name, valid in sound.items()},
    }
    only_metadata = is_true(operation.arguments.get("metadata"))
    if operation.profile.validate_describes_indexes:
        counts = _with_index_details(counts, list(rebuilt), only_metadata)
    elif only_metadata:
        counts = {}
    reply = {
        "ns": str(kind_of(collection).stored_as(namespace)),
        "uuid": collection.source.uuid,
        **counts,
        "valid": not errors,
        "repaired": False,
        **(
            {"readTimestamp": timestamp(operation.node.log.time)}
            if counts and operation.profile.validate_shows_timestamp
            else {}
        ),
        "warnings": [_NON_COMPLIANT] if non_compliant else [],
        "errors": errors,
        "extraIndexEntries": [],
        "missingIndexEntries": [],
        "corruptRecords": [],
    }
    return operation.profile.laid_out("validate", reply)


def _with_index_details(counts: Document, indexes: list[Index], only_metadata: bool) -> Document:
    details = counts["indexDetails"]
    for index in indexes:
        details[index.name] |= {
            "spec": {} if only_metadata else index.spec,
            "isMultikey": not only_metadata and bool(definition_of(index).arrays),
        }
    unread = {"nIndexes": len(indexes), "keysPerIndex": dict.fromkeys(details, 0)}
    return {**unread, "indexDetails": details} if only_metadata else counts


def _same_entries(index: Index, rebuilt: Index) -> bool:
    return (
        index.entries == rebuilt.entries
        and index.postings.keys() == rebuilt.postings.keys()
        and all(list(index.holders(key)) == list(rebuilt.holders(key)) for key in index.postings)
    )


@command("dbHash", aliases=("dbhash",), read_concerns=LOCAL)
async def database_hash(operation: Operation) -> Document:
    node, wanted = operation.node, operation.arguments.get("collections")
    if type(wanted) is not list:
        wanted = []
    elif any(type(name) is not str for name in wanted):
        raise bad_value("collections entries have to be strings")
    collections = {
        each.namespace.name: each
        for each in stored_collections(operation)
        if not wanted or each.namespace.name in wanted
    }
    collections.pop(PROFILE, None)  # only what is replicated counts
    namespaces = [each.namespace for each in collections.values()]
    async with node.locks.exclusive(operation, *namespaces, writers_only=True):
        hashes = {name: await _hash(operation, each) for name, each in collections.items()}
    return {
        "host": operation.endpoint.host,
        "collections": hashes,
        "capped": [name for name, each in collections.items() if each.options.get("capped")],
        "uuids": {name: each.source.uuid for name, each in collections.items()},
        "md5": md5("".join(hashes.values()).encode(), usedforsecurity=False).hexdigest(),
        "timeMillis": int((node.clock.monotonic() - operation.started) * 1000),
    }


async def _hash(operation: Operation, collection: Collection) -> str:
    """The hash of a collection's documents, in the order of their `_id`."""
    records = await gathered(operation, collection.scan())
    if collection.indexes:
        keys_of = collection.indexes[0].keys_of
        records.sort(key=lambda record: min(keys_of(record.document)))
    digest = md5(usedforsecurity=False)
    for record in records:
        digest.update(record.raw)
    return digest.hexdigest()


@command("filemd5", {"root": STRING, "partialOk": flag}, read_concerns=LOCAL)
async def file_md5(operation: Operation) -> Document:
    namespace = Namespace(operation.db, f"{operation.arguments.get('root') or 'fs'}.chunks")
    await operation.node.locks.acquire(operation, namespace)
    digest, count = md5(usedforsecurity=False), 0
    for chunk in await _chunks(operation, namespace):
        if chunk.get("n") != count:
            if operation.arguments.get("partialOk"):
                break
            raise MongoError(10040, "chunks out of order").within(
                "Executor error during filemd5 command"
            )
        if not isinstance(chunk.get("data"), bytes):
            raise MongoError(50849, f"The chunk {render(chunk.get('_id'))} has no binary data")
        digest.update(chunk["data"])
        count += 1
        await operation.checkpoint()
    return {"numChunks": count, "md5": digest.hexdigest()}


async def _chunks(operation: Operation, namespace: Namespace) -> list[Document]:
    table, context = operation.table(namespace), query_context(operation, namespace)
    of_file = compile_filter({"files_id": {"$eq": operation.arguments["filemd5"]}}, context)
    if table is None:
        return []
    plan = plan_query(table, Query(of_file, context, {"n": 1}))
    return documents_of(await gathered(operation, plan.batches()))
