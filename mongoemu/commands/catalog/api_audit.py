"""The `validateDBMetadata` command: what in the catalog the Stable API does not allow."""

from collections.abc import Iterator

from mongoemu.commands.table import command
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.names import check_database, parse_namespace
from mongoemu.node.command import LOCAL
from mongoemu.node.operation import Operation
from mongoemu.query.fields import STRING, Fields, optional_bool
from mongoemu.query.pipeline import stage_types
from mongoemu_storage.collection import Collection
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, code_name
from mongoemu_storage.values.types import Document, is_true

_PARAMETERS = Fields(
    {"version": STRING, **dict.fromkeys(("strict", "deprecationErrors"), optional_bool)},
    required=["version"],
)


@command(
    "validateDBMetadata",
    {"db": STRING, "collection": STRING, "apiParameters": _PARAMETERS},
    required=["apiParameters"],
    read_concerns=LOCAL,
)
async def validate_metadata(operation: Operation) -> Document:
    entries, parameters = _chosen(operation), operation.arguments["apiParameters"]
    is_strict = parameters["version"] == "1" and parameters.get("strict")
    errors = [error for entry in entries if is_strict for error in _errors(entry)]
    return {"apiVersionErrors": errors}


def _chosen(operation: Operation) -> list[Collection]:
    db, name = operation.arguments.get("db"), operation.arguments.get("collection")
    if db is not None:
        _check_database(db)
    if name is not None and not parse_namespace(f"{db or 'admin'}.{name}").name:
        message = f"Namespace {db or 'admin'} is not a valid collection name"
        raise MongoError(codes.InvalidNamespace, message)
    return [
        entry
        for entry in operation.node.catalog
        if db in (None, entry.namespace.db)
        and name in (None, kind_of(entry).stored_as(entry.namespace).name)
    ]


def _check_database(db: str) -> None:
    if not db:
        raise MongoError(28539, "need a valid database name")
    parse_namespace(db.partition(".")[0])
    try:
        check_database(db)
    except MongoError:
        if "." in db:
            raise
        raise MongoError(13280, f"invalid db name: {db}") from None


def _errors(entry: Collection) -> Iterator[Document]:
    for kind in stage_types(entry.options.get("pipeline", [])):
        if not kind.stable:
            message = f"{kind.name} is not allowed with 'apiStrict: true' in API Version 1"
            raise MongoError(codes.APIStrictError, message)
    for index in entry.indexes:
        if "text" in index.spec["key"].values() or is_true(index.spec.get("sparse")):
            yield {
                "ns": str(kind_of(entry).stored_as(entry.namespace)),
                "code": codes.APIStrictError,
                "codeName": code_name(codes.APIStrictError),
                "errmsg": f"The index with name {index.name} is not allowed in API version 1.",
            }
