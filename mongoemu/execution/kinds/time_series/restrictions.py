"""The indexes, updates and deletes that a time-series collection refuses."""

from collections.abc import Iterator
from typing import Any

from mongoemu.execution.kinds.time_series.options import buckets_of
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, is_true


def check_index(series: Document, spec: Document) -> None:
    time, meta, key = series["timeField"], series.get("metaField"), spec["key"]
    if is_true(spec.get("unique")):
        raise invalid_options("Unique indexes are not supported on time-series collections")
    if "text" in key.values():
        raise invalid_options("Text indexes are not supported on time-series collections")
    for name, kind in key.items():
        special = type(kind) is str and (kind != "2dsphere" or name == time)
        if _root(name) != meta and (special or name.endswith("$**")):
            raise _unindexable(key, name, time)
    filtered = {*map(_root, _queried_paths(spec.get("partialFilterExpression")))}
    if "expireAfterSeconds" in spec and filtered != {meta}:
        raise invalid_options(
            "TTL indexes on time-series collections require a partialFilterExpression on the "
            "metaField"
        )
    if "expireAfterSeconds" in spec and list(key) != [time]:
        raise invalid_options(
            "TTL indexes on non-time fields are not supported on time-series collections"
        )
    if is_true(spec.get("sparse")) and {*map(_root, key)} - {meta, time}:
        raise invalid_options("Sparse indexes are not supported on time-series measurements")


def _unindexable(key: Document, name: str, time: str) -> MongoError:
    if name.endswith("$**"):  # mongod indexes a measurement's least and greatest values
        return MongoError(7246201, "Index Key can contain only one wildcard index field")
    subject, also = (
        ("the time field", "") if name == time else ("measurement fields", ", or '2dsphere'")
    )
    return MongoError(
        codes.CannotCreateIndex,
        f"BadValue: Invalid index spec for time-series collection: {render(key)}. Indexes on "
        f"{subject} must be ascending or descending (numbers only){also}: "
        f"{name}: {render(key[name])}",
    )


def not_in_transaction(command: str, namespace: Namespace) -> MongoError:
    if command == "insert":
        return MongoError(
            codes.OperationNotSupportedInTransaction,
            "Cannot insert into a time-series collection in a multi-document transaction: "
            f"{namespace}",
        ).within(f"time-series insert failed: {namespace}")
    return MongoError(
        codes.OperationNotSupportedInTransaction,
        f"Cannot perform a multi {command} inside of a multi-document transaction on a "
        f"time-series collection: {buckets_of(namespace)}",
    )


def check_statement(series: Document, query: Document, update: Any, options: Document) -> None:
    if update is not None:
        _check_update(series, query, update, options)
    elif options.get("sort"):
        raise invalid_options(
            "Cannot perform a findAndModify with a query and sort on a time-series collection."
        )
    elif refused := {"$text", "$where"}.intersection(_queried_paths(query)):
        raise bad_value(f"{min(refused)} is not allowed in this context")


def _check_update(series: Document, query: Document, update: Any, options: Document) -> None:
    """An update may change only the `metaField`, and filter only on it."""
    cannot = "Cannot perform an update on a time-series collection"
    meta = series.get("metaField")
    if not options.get("multi"):
        raise invalid_options("Cannot perform a non-multi update on a time-series collection")
    if options.get("upsert"):
        raise invalid_options("Cannot perform an upsert on a time-series collection")
    if meta is None:
        raise invalid_options(f"{cannot} that does not have a metaField")
    queried = {*map(_root, _queried_paths(query))}
    if "$expr" in queried:
        raise invalid_options(
            "Cannot use $expr when performing an update or delete on a time-series collection"
        )
    if queried - {meta}:
        raise invalid_options(
            "Cannot perform an update or delete on a time-series collection when querying on a "
            f"field that is not the metaField '{meta}'"
        )
    if type(update) is list:
        raise invalid_options(f"{cannot} using a pipeline update")
    if not next(iter(update), "").startswith("$"):
        raise invalid_options(f"{cannot} using a replacement document")
    if {*map(_root, _updated_paths(update))} - {meta}:
        raise invalid_options(f"{cannot} which updates a field that is not the metaField '{meta}'")


def _root(path: Any) -> str:
    return str(path).partition(".")[0]


def _queried_paths(query: Any) -> Iterator[str]:
    for name, operand in query.items() if type(query) is dict else ():
        if name in ("$and", "$or", "$nor") and type(operand) is list:
            for branch in operand:
                yield from _queried_paths(branch)
        elif name != "$comment":
            yield name


def _updated_paths(update: Document) -> Iterator[Any]:
    for operator, operands in update.items():
        if type(operands) is dict:
            yield from operands
            if operator == "$rename":
                yield from operands.values()
