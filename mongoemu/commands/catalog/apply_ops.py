"""The `applyOps` command, with which mongorestore replays oplog entries and keeps UUIDs."""

from secrets import token_hex
from typing import Any

from bson import Timestamp

from mongoemu.commands.table import command, find_command
from mongoemu.execution.names import collection_namespace, no_buckets
from mongoemu.execution.writes.statements import Statement
from mongoemu.execution.writes.writer import Writer
from mongoemu.node.operation import Operation
from mongoemu.query import fields
from mongoemu.query.fields import OBJECT, STRING, Fields, one_of
from mongoemu.query.updates.diffs import with_diff
from mongoemu_storage.catalog import TEMPORARY
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import BUCKETS_PREFIX, SYSTEM_VIEWS, Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, code_name, type_mismatch
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, date_from_millis, type_name

_ENTRY = Fields(
    {"op": one_of(*"ciudn"), "ui": fields.uuid, "o": OBJECT, "o2": OBJECT},
    required=["o"],
    allow_unknown=True,
)
_WRITES = {"i": "insert", "u": "update", "d": "delete"}
_INDEX_BUILDS = ("createIndexes", "startIndexBuild", "commitIndexBuild", "abortIndexBuild")
# Each command, with the errors that only mean that the entry was applied before.
_COMMANDS: dict[str, tuple[int, ...]] = {
    "create": (codes.NamespaceExists,),
    "collMod": (codes.NamespaceNotFound, codes.IndexNotFound),
    "renameCollection": (codes.NamespaceNotFound, codes.NamespaceExists),
    "dropIndexes": (codes.NamespaceNotFound, codes.IndexNotFound),
    "convertToCapped": (codes.NamespaceNotFound,),
    "drop": (),
    "dropDatabase": (),
}
_COMMAND_NAME = one_of(*_COMMANDS, *_INDEX_BUILDS, "applyOps")


def _typed(value: Any, name: Any, wanted: str) -> Any:
    if type_name(value) != wanted:
        message = f"Wrong type for '{name}'. Expected a {wanted}, got a {type_name(value)}."
        raise type_mismatch(message)
    return value


def _checked_entries(entries: Any) -> list[Document]:
    for index, entry in enumerate(_typed(entries, "applyOps", "array")):
        if "op" not in _typed(entry, index, "object"):
            message = "Wrong type for ''. Expected a string, got a missing."
            raise MongoError(codes.NoSuchKey, message)
        if problem := _namespace_problem(_typed(entry["op"], "op", "string"), entry):
            raise MongoError(codes.IllegalOperation, f"{problem}: {index}")
        if entry["op"] == "c":
            _COMMAND_NAME(next(iter(_typed(entry.get("o"), "o", "object")), ""), "commandString")
    return [entry for entry in entries if entry["op"] != "n"]


def _namespace_problem(kind: str, entry: Document) -> str | None:
    if "ns" not in entry:
        return 'op does not contain required "ns" field'
    if type(entry["ns"]) is not str:
        return '"ns" field is not a string'
    if not entry["ns"] and kind != "n":
        return "\"ns\" field value cannot be empty when op type is not 'n'"
    return None


@command("applyOps", writes=True)
async def apply_ops(operation: Operation) -> Document:
    if "preCondition" in operation.arguments:
        error = MongoError(6711600, "applyOps command no longer supports the 'preCondition' option")
        raise error.within(f"Failed to parse applyOps command: {render(operation.body)}")
    results: list[bool] = []
    for entry in _checked_entries(operation.arguments["applyOps"]):
        try:
            await _apply(operation, entry)
        except MongoError as error:
            failure = {"code": error.code, "codeName": code_name(error.code)}
            failure |= {"errmsg": error.message, "results": [*results, False]}
            raise error.after({"applied": len(results) + 1, **failure}) from None
        results.append(True)
        await operation.checkpoint()
    return {"applied": len(results), "results": results}


async def _apply(operation: Operation, given: Document) -> None:
    entry = _ENTRY(given, "OplogEntryBase")
    namespace = collection_namespace(*Namespace.parse(entry["ns"]))
    if entry["op"] == "c":
        await _apply_command(operation, namespace.db, entry)
        return
    if namespace.name == SYSTEM_VIEWS:
        await _apply_view(operation, namespace.db, entry)
        return
    collection = _by_uuid(operation, entry.get("ui")) or operation.collection(namespace)
    if collection is not None:
        await operation.node.locks.acquire(operation, collection.namespace)
        await _apply_write(Writer(operation, collection.namespace), entry)
    elif entry["op"] != "d":
        raise MongoError(
            codes.NamespaceNotFound,
            "cannot apply insert or update operation on a non-existent namespace "
            f"{namespace}: {render(given)}",
        )


async def _apply_view(operation: Operation, db: str, entry: Document) -> None:
    """mongod logs a view's creation, change and drop as writes to its definition."""
    definition = dict(entry["o"])
    name = Namespace.parse(STRING(definition.pop("_id", None), "o._id")).name
    if str(definition.get("viewOn")).startswith(BUCKETS_PREFIX):
        raise no_buckets(Namespace(db, definition["viewOn"]))
    if operation.view(Namespace(db, name)) is not None:
        await _run_as(operation, db, {"drop": name})
    if entry["op"] != "d":
        await _run_as(operation, db, {"create": name, **definition})


def _by_uuid(operation: Operation, uuid: Any) -> Collection | None:
    return None if uuid is None else operation.node.catalog.with_uuid(uuid)


async def _apply_write(writer: Writer, entry: Document) -> None:
    """An insert or an update is an upsert, so that replaying twice does no harm."""
    kind, change = entry["op"], entry["o"]
    key = entry.get("o2", {}) if kind == "u" else change
    if "_id" not in key:
        shown = render(
            {"oplogEntry": {**entry, "ts": Timestamp(0, 0), "wall": date_from_millis(0)}}
        )
        message = f"Failed to apply {_WRITES[kind]} due to missing _id: {shown}"
        raise MongoError(codes.NoSuchKey, message)
    query = {"_id": {"$eq": key["_id"]}}
    if kind == "d":
        await Statement(writer, query, None, False, {}).run()
    elif kind == "u" and change.get("$v") == 2:
        statement = Statement(writer, query, {}, False, {"upsert": True})
        statement.update = _Difference(key["_id"], OBJECT(change.get("diff"), "o.diff"))
        await statement.run()
    else:
        update = {name: value for name, value in change.items() if name != "$v"}
        await Statement(writer, query, update, False, {"upsert": True}).run()


class _Difference:
    """An `Update` from an oplog entry's `diff`."""

    is_replacement = False

    def __init__(self, identifier: Any, diff: Document) -> None:
        self._key = {"_id": identifier}
        self._diff = diff

    def apply(self, document: Document) -> tuple[Document, Document | None]:
        return self._key | with_diff(document, self._diff) | self._key, self._diff

    def upsert(self) -> Document:
        return self.apply(self._key)[0]


async def _apply_command(operation: Operation, db: str, entry: Document) -> None:
    body = entry["o"]
    name = next(iter(body))
    if name in _INDEX_BUILDS:
        message = f"The {name} operation is not supported in applyOps mode"
        raise MongoError(codes.CommandNotSupported, message)
    if name == "applyOps":
        for inner in _checked_entries(body[name]):
            await _apply(operation, inner)
        return
    body = {field: value for field, value in body.items() if field != TEMPORARY}
    if name == "create" and "ui" in entry:
        namespace = collection_namespace(db, body[name])
        if await _make_way(operation, namespace, entry["ui"]):
            return
        operation.replayed_uuids = {namespace: entry["ui"]}
    elif name == "renameCollection":
        body = {**body, "dropTarget": bool(body.get("dropTarget"))}
    try:
        await _run_as(operation, db, body)
    except MongoError as error:
        if error.code not in _COMMANDS[name]:
            raise


async def _make_way(operation: Operation, namespace: Namespace, uuid: Any) -> bool:
    """Before a `create`, rename any other collection that has the name.

    Returns True if the collection with this UUID now has the name, so that none need be made.
    """
    catalog, wanted = operation.node.catalog, _by_uuid(operation, uuid)
    others = [] if wanted is None else [wanted.namespace]
    async with operation.node.locks.exclusive(operation, namespace, *others):
        occupant, wanted = catalog.get(namespace), _by_uuid(operation, uuid)
        if occupant is not wanted:
            if occupant is not None and not occupant.is_view:
                catalog.rename(occupant, Namespace(namespace.db, f"tmp{token_hex(3)[:5]}.create"))
            if wanted is not None:
                catalog.rename(wanted, namespace)
    return wanted is not None


async def _run_as(operation: Operation, db: str, body: Document) -> None:
    """Run another command's handler within this operation."""
    name = next(iter(body))
    inner = find_command(name)
    assert inner is not None
    own = operation.db, operation.arguments
    try:
        operation.db = db
        operation.arguments = inner.arguments(body, operation.node.profile.version)
        if inner.on_collection:
            operation.namespace = collection_namespace(db, body[name], name)
        await inner.handler(operation)
    finally:
        operation.db, operation.arguments = own
        operation.replayed_uuids = {}
