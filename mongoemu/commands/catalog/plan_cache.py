"""The `planCache` commands. Plans are not cached, so only the index filters hold anything."""

from mongoemu.commands.catalog.indexes import indexed_collection
from mongoemu.commands.operation import Operation
from mongoemu.commands.rules import query_context
from mongoemu.commands.table import command
from mongoemu.query.filters import compile_filter
from mongoemu.query.planner import Query
from mongoemu.query.planner.shapes import shape_of
from mongoemu_storage.errors import bad_value
from mongoemu_storage.values import Document

_OPTIONAL = ("sort", "projection", "collation")


def _shape(operation: Operation) -> str | None:
    """The shape that the command names, if it names one."""
    options = operation.arguments
    if "query" not in options:
        if any(name in options for name in _OPTIONAL):
            raise bad_value("sort, projection, or collation provided without query")
        return None
    for name in ("query", *_OPTIONAL):
        if type(options.get(name, {})) is not dict:
            need = "required" if name == "query" else "optional"
            raise bad_value(f"{need} field {name} must be an object")
    context = query_context(operation, operation.namespace, options.get("collation"))
    matcher = compile_filter(options["query"], context)
    return shape_of(
        Query(matcher, context, options.get("sort"), projection=options.get("projection"))
    )


@command("planCacheClear", on_collection=True)
async def clear(operation: Operation) -> Document:
    if indexed_collection(operation) is not None:
        _shape(operation)
    return {}


@command("planCacheListFilters", on_collection=True)
async def list_filters(operation: Operation) -> Document:
    collection = indexed_collection(operation)
    return {"filters": list(collection.records.index_filters.values()) if collection else []}


@command("planCacheClearFilters", on_collection=True)
async def clear_filters(operation: Operation) -> Document:
    if (collection := indexed_collection(operation)) is not None:
        if (shape := _shape(operation)) is None:
            collection.records.index_filters.clear()
        else:
            collection.records.index_filters.pop(shape, None)
    return {}


@command("planCacheSetFilter", on_collection=True)
async def set_filter(operation: Operation) -> Document:
    options = operation.arguments
    if (collection := indexed_collection(operation)) is None:
        raise bad_value("no such collection")
    if "indexes" not in options:
        raise bad_value("required field indexes missing")
    if type(indexes := options["indexes"]) is not list:
        raise bad_value("required field indexes must be an array")
    if not indexes:
        raise bad_value("required field indexes must contain at least one index")
    if any(type(index) not in (dict, str) for index in indexes):
        raise bad_value("each item in indexes must be an object or string")
    if {} in indexes:
        raise bad_value("index specification cannot be empty")
    if "query" not in options or (shape := _shape(operation)) is None:
        raise bad_value("required field query missing")
    collection.records.index_filters[shape] = {
        **{name: options.get(name, {}) for name in ("query", "sort", "projection")},
        **({"collation": options["collation"]} if "collation" in options else {}),
        "indexes": sorted(indexes, key=lambda index: type(index) is str),
    }
    return {}
