"""Time-series collections: their options, and what may be written to them.

mongod packs measurements into buckets. Here they are plain documents with no index on `_id`.
"""

from collections.abc import Iterator
from typing import Any

from mongoemu.query.fields import STRING, Fields, bounded, int32, one_of
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import BUCKETS_PREFIX, Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, is_true

_SPAN, _ROUNDING = "bucketMaxSpanSeconds", "bucketRoundingSeconds"
_GRANULARITIES = {
    "seconds": {_SPAN: 3600, _ROUNDING: 60},
    "minutes": {_SPAN: 86400, _ROUNDING: 3600},
    "hours": {_SPAN: 30 * 86400, _ROUNDING: 86400},
}
_BUCKETING = {
    "granularity": one_of(*_GRANULARITIES),
    **dict.fromkeys((_ROUNDING, _SPAN), bounded(1, 365 * 86400, int32)),
}
_FIELD_OPTIONS = ("timeField", "metaField")

BUCKETING_FIELDS = Fields(_BUCKETING)
SERIES_FIELDS = Fields(dict.fromkeys(_FIELD_OPTIONS, STRING) | _BUCKETING, required=["timeField"])


def _invalid(message: str) -> MongoError:
    return MongoError(codes.InvalidOptions, message)


def series_options(given: Document, namespace: Namespace) -> Document:
    for name in _FIELD_OPTIONS:
        if "\0" in given.get(name, ""):
            message = "The 'timeField' or the 'metaField' cannot contain embedded null bytes"
            raise MongoError(codes.BadValue, message)
        if "." in given.get(name, ""):
            raise _invalid(f"{namespace}: '{name}' must be a top-level field and not contain a '.'")
    if given.get("metaField") == "_id":
        raise _invalid("'metaField' cannot be \"_id\"")
    if given.get("metaField") == given["timeField"]:
        raise _invalid("'metaField' cannot be the same as 'timeField'")
    if "granularity" in given:
        for name, default in _GRANULARITIES[given["granularity"]].items():
            if given.get(name, default) != default:
                raise _invalid(
                    f"Time-series '{name}' cannot be set to a value other than the default of "
                    f"{default} for the provided granularity"
                )
    elif given.get(_SPAN) != given.get(_ROUNDING):
        raise _invalid(f"Time-series '{_ROUNDING}' must be equal to '{_SPAN}'")
    return _with_bucketing(given, given)


def _with_bucketing(series: Document, bucketing: Document) -> Document:
    options = {name: series[name] for name in _FIELD_OPTIONS if name in series}
    if _SPAN in bucketing and "granularity" not in bucketing:
        return options | dict.fromkeys((_ROUNDING, _SPAN), bucketing[_SPAN])
    granularity = bucketing.get("granularity", "seconds")
    return options | {"granularity": granularity, _SPAN: _GRANULARITIES[granularity][_SPAN]}


def rebucketed(series: Document, change: Document) -> Document:
    """The options after a `collMod`. Buckets may only grow."""
    if not change:
        return series
    old = _GRANULARITIES.get(series.get("granularity", ""), series)
    new = _GRANULARITIES.get(change.get("granularity", ""), change)
    if "granularity" in change:
        for name, default in new.items():
            if change.get(name, default) != default:
                raise _invalid(
                    f"Timeseries '{name}' is not configurable to a value other than the default "
                    "for the provided granularity"
                )
        if "granularity" in series and new[_SPAN] < old[_SPAN]:
            raise _invalid(
                "Invalid transition for timeseries.granularity. Can only transition from "
                "'seconds' to 'minutes' or 'minutes' to 'hours'."
            )
    elif len(change) == 1:
        raise _invalid(
            f"Timeseries '{_SPAN}' and '{_ROUNDING}' need to be set alongside each other"
        )
    elif change[_SPAN] != change[_ROUNDING]:
        raise _invalid(f"Timeseries '{_ROUNDING}' needs to be equal to '{_SPAN}'")
    for name in (_SPAN, _ROUNDING):
        if new[name] < old[name]:
            raise _invalid(f"Timeseries '{name}' needs to be equal or greater to transition")
    return _with_bucketing(series, change)


def bucket_millis(series: Document) -> tuple[int, int]:
    """How long a bucket lasts, and what its start is rounded to."""
    bucketing = _GRANULARITIES.get(series.get("granularity", ""), series)
    return bucketing[_SPAN] * 1000, bucketing[_ROUNDING] * 1000


def default_indexes(series: Document) -> list[Document]:
    if "metaField" not in series:
        return []
    meta, time = series["metaField"], series["timeField"]
    return [{"v": 2, "key": {meta: 1, time: 1}, "name": f"{meta}_1_{time}_1"}]


def check_index(series: Document, spec: Document) -> None:
    time, meta, key = series["timeField"], series.get("metaField"), spec["key"]
    if is_true(spec.get("unique")):
        raise _invalid("Unique indexes are not supported on time-series collections")
    if "text" in key.values():
        raise _invalid("Text indexes are not supported on time-series collections")
    for name, kind in key.items():
        special = type(kind) is str and (kind != "2dsphere" or name == time)
        if _root(name) != meta and (special or name.endswith("$**")):
            raise _unindexable(key, name, time)
    filtered = {*map(_root, _queried_paths(spec.get("partialFilterExpression")))}
    if "expireAfterSeconds" in spec and filtered != {meta}:
        raise _invalid(
            "TTL indexes on time-series collections require a partialFilterExpression on the "
            "metaField"
        )
    if "expireAfterSeconds" in spec and list(key) != [time]:
        raise _invalid(
            "TTL indexes on non-time fields are not supported on time-series collections"
        )
    if is_true(spec.get("sparse")) and {*map(_root, key)} - {meta, time}:
        raise _invalid("Sparse indexes are not supported on time-series measurements")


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
        raise _invalid(
            "Cannot perform a findAndModify with a query and sort on a time-series collection."
        )
    elif refused := {"$text", "$where"}.intersection(_queried_paths(query)):
        raise MongoError(codes.BadValue, f"{min(refused)} is not allowed in this context")


def _check_update(series: Document, query: Document, update: Any, options: Document) -> None:
    """Only the metadata can be updated, and only by itself."""
    cannot = "Cannot perform an update on a time-series collection"
    meta = series.get("metaField")
    if not options.get("multi"):
        raise _invalid("Cannot perform a non-multi update on a time-series collection")
    if options.get("upsert"):
        raise _invalid("Cannot perform an upsert on a time-series collection")
    if meta is None:
        raise _invalid(f"{cannot} that does not have a metaField")
    queried = {*map(_root, _queried_paths(query))}
    if "$expr" in queried:
        raise _invalid(
            "Cannot use $expr when performing an update or delete on a time-series collection"
        )
    if queried - {meta}:
        raise _invalid(
            "Cannot perform an update or delete on a time-series collection when querying on a "
            f"field that is not the metaField '{meta}'"
        )
    if type(update) is list:
        raise _invalid(f"{cannot} using a pipeline update")
    if not next(iter(update), "").startswith("$"):
        raise _invalid(f"{cannot} using a replacement document")
    if {*map(_root, _updated_paths(update))} - {meta}:
        raise _invalid(f"{cannot} which updates a field that is not the metaField '{meta}'")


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


def series_of(buckets: Namespace) -> Namespace:
    return Namespace(buckets.db, buckets.name.removeprefix(BUCKETS_PREFIX))


def buckets_of(namespace: Namespace) -> Namespace:
    return Namespace(namespace.db, BUCKETS_PREFIX + namespace.name)


def stored_as(entry: Collection) -> Namespace:
    """Where mongod keeps its documents."""
    return buckets_of(entry.namespace) if "timeseries" in entry.options else entry.namespace


def bucket_view(namespace: Namespace, options: Document) -> Document:
    """The view on its buckets that a time-series collection is in mongod."""
    series = options["timeseries"]
    unpacking = {name: series[name] for name in (*_FIELD_OPTIONS, _SPAN) if name in series}
    view = {
        "viewOn": buckets_of(namespace).name,
        "pipeline": [{"$_internalUnpackBucket": unpacking}],
    }
    return view | {name: options[name] for name in options if name == "collation"}


def bucket_options(options: Document) -> Document:
    """The options that `listCollections` shows for the buckets."""
    time = options["timeseries"]["timeField"]
    bound = _object_schema({time: {"bsonType": "date"}}, [time])
    closed = {"additionalProperties": False}
    control = {
        "version": {"bsonType": "number"},
        "min": bound,
        "max": bound,
        "closed": {"bsonType": "bool"},
        "count": {"bsonType": "number", "minimum": 1},
    }
    bucket = {
        "_id": {"bsonType": "objectId"},
        "control": _object_schema(control, ["version", "min", "max"]) | closed,
        "data": {"bsonType": "object"},
        "meta": {},
    }
    schema = _object_schema(bucket, ["_id", "control", "data"]) | closed
    return {**options, "validator": {"$jsonSchema": schema}, "clusteredIndex": True}


def _object_schema(properties: Document, required: list[str]) -> Document:
    return {"bsonType": "object", "required": required, "properties": properties}
