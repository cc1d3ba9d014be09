"""The `planCache` commands. Plans are not cached, so only the index filters hold anything."""

from mongoemu.commands.catalog.indexes import indexed_collection
from mongoemu.commands.table import command
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.rules import collation_of
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.fields import OBJECT, Dated, anything
from mongoemu.query.filters import compile_filter
from mongoemu.query.planner import Query
from mongoemu.query.planner.shapes import shape_of
from mongoemu.query.projections import compile_projection
from mongoemu.versions import Span
from mongoemu_storage.collection import Collection
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.types import Document

_OPTIONAL = ("sort", "projection", "collation")


def _collection(operation: Operation) -> Collection | None:
    collection = indexed_collection(operation)
    kind_of(collection).check_use("lock", operation.namespace)
    return collection


def _object(options: Document, name: str) -> Document:
    value = options.get(name, {})
    if type(value) is list:
        return {str(place): item for place, item in enumerate(value)}
    if type(value) is not dict:
        need = "required" if name == "query" else "optional"
        raise bad_value(f"{need} field {name} must be an object")
    return value


def _named_query(operation: Operation) -> Query | None:
    """A query of the shape that the command names, if it names one."""
    options = operation.arguments
    if "query" not in options:
        if any(name in options for name in _OPTIONAL):
            raise bad_value("sort, projection, or collation provided without query")
        return None
    spec, sort, projection, collation = (_object(options, n) for n in ("query", *_OPTIONAL))
    if "collation" in options and not collation:
        raise bad_value("optional field collation cannot be an empty object")
    try:
        context = Context(operation, operation.namespace, collation_of(collation))
    except MongoError as error:
        raise error.within("unable to parse collation") from None
    matcher = compile_filter(spec, context)
    if projection:
        compile_projection(projection, context, matcher)
    return Query(matcher, context, sort, projection=projection)


@command(
    "planCacheClear",
    {name: Dated(OBJECT, since="8.3", otherwise=anything) for name in ("query", *_OPTIONAL)},
    on_collection=True,
    any_fields=Span(until="8.3"),
)
async def clear(operation: Operation) -> Document:
    find = indexed_collection if operation.profile.clears_plans_of_series else _collection
    if find(operation) is not None:
        _named_query(operation)
    return {}


@command("planCacheListFilters", on_collection=True)
async def list_filters(operation: Operation) -> Document:
    collection = _collection(operation)
    return {"filters": list(collection.records.index_filters.values()) if collection else []}


@command("planCacheClearFilters", on_collection=True)
async def clear_filters(operation: Operation) -> Document:
    if (collection := _collection(operation)) is not None:
        if (query := _named_query(operation)) is None:
            collection.records.index_filters.clear()
        else:
            collection.records.index_filters.pop(shape_of(query), None)
    return {}


@command("planCacheSetFilter", on_collection=True)
async def set_filter(operation: Operation) -> Document:
    options = operation.arguments
    if (collection := _collection(operation)) is None:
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
    if "query" not in options or (query := _named_query(operation)) is None:
        raise bad_value("required field query missing")
    patterns = {order_key(index): index for index in indexes if type(index) is dict}
    names = dict.fromkeys(index for index in indexes if type(index) is str)
    collation = query.context.collation
    collection.records.index_filters[shape_of(query)] = {
        **{name: _object(options, name) for name in ("query", "sort", "projection")},
        **({"collation": collation.spec} if collation else {}),
        "indexes": [*(patterns[key] for key in sorted(patterns)), *names],
    }
    return {}
