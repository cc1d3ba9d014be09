"""A time-series collection's options, and the view and buckets that mongod shows for it."""

from mongoemu.query.fields import STRING, Fields, Kind, bounded, flag, int32, one_of
from mongoemu.versions import Profile
from mongoemu_storage.namespaces import BUCKETS_PREFIX, Namespace
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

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

SERIES_CHANGES: dict[str, Kind] = {
    "timeseries": Fields(_BUCKETING),
    # mongorestore may set this. It means nothing without buckets.
    "timeseriesBucketsMayHaveMixedSchemaData": flag,
}
SERIES_FIELDS = Fields(dict.fromkeys(_FIELD_OPTIONS, STRING) | _BUCKETING, required=["timeField"])


def series_options(given: Document, namespace: Namespace, profile: Profile) -> Document:
    for name in _FIELD_OPTIONS:
        if given.get(name, "").startswith("$") and not profile.dollar_in_series_fields:
            raise bad_value("The 'timeField' or 'metaField' cannot start with '$'")
        if "\0" in given.get(name, ""):
            raise bad_value("The 'timeField' or the 'metaField' cannot contain embedded null bytes")
        if "." in given.get(name, ""):
            raise invalid_options(
                f"{namespace}: '{name}' must be a top-level field and not contain a '.'"
            )
    if given.get("metaField") == "_id":
        raise invalid_options("'metaField' cannot be \"_id\"")
    if given.get("metaField") == given["timeField"]:
        raise invalid_options("'metaField' cannot be the same as 'timeField'")
    if "granularity" in given:
        for name, default in _GRANULARITIES[given["granularity"]].items():
            if given.get(name, default) != default:
                raise invalid_options(
                    f"Time-series '{name}' cannot be set to a value other than the default of "
                    f"{default} for the provided granularity"
                )
    elif given.get(_SPAN) != given.get(_ROUNDING):
        raise invalid_options(f"Time-series '{_ROUNDING}' must be equal to '{_SPAN}'")
    return _with_bucketing(given, given)


def output_options(
    given: Document, target: Namespace, existing: Document | None, profile: Profile
) -> Document:
    """The options of the time series that `$out` makes. `existing` are the target's, if any."""
    series = series_options(given, target, profile)
    if existing is None:
        return {"timeseries": series}
    if "timeseries" not in existing:
        raise MongoError(
            7268700,
            "Cannot create a time-series collection from a non time-series collection or view.",
        )
    if series != existing["timeseries"]:
        received = {name: given[name] for name in series if name in given}
        raise MongoError(
            7406103,
            "Time-series options inputted must match the existing time-series collection. "
            f"Received: {render(received)}Found: timeseries: {render(existing['timeseries'])}",
        )
    return existing


def _with_bucketing(series: Document, bucketing: Document) -> Document:
    options = {name: series[name] for name in _FIELD_OPTIONS if name in series}
    if _SPAN in bucketing and "granularity" not in bucketing:
        return options | dict.fromkeys((_ROUNDING, _SPAN), bucketing[_SPAN])
    granularity = bucketing.get("granularity", "seconds")
    return options | {"granularity": granularity, _SPAN: _GRANULARITIES[granularity][_SPAN]}


def check_not_mixed(change: Document, profile: Profile) -> None:
    """Some versions refuse a `collMod` that changes the bucketing and something else."""
    if change.get("timeseries") and len(change) > 1 and not profile.mixes_series_changes:
        raise invalid_options(
            "Cannot combine timeseries option with other modification options in a single collMod "
            "command. Send separate collMod commands for timeseries and other options."
        )


def rebucketed(series: Document, change: Document) -> Document:
    """The options after a `collMod`. Buckets may only grow."""
    if not change:
        return series
    old = _GRANULARITIES.get(series.get("granularity", ""), series)
    new = _GRANULARITIES.get(change.get("granularity", ""), change)
    if "granularity" in change:
        for name, default in new.items():
            if change.get(name, default) != default:
                raise invalid_options(
                    f"Timeseries '{name}' is not configurable to a value other than the default "
                    "for the provided granularity"
                )
        if "granularity" in series and new[_SPAN] < old[_SPAN]:
            raise invalid_options(
                "Invalid transition for timeseries.granularity. Can only transition from "
                "'seconds' to 'minutes' or 'minutes' to 'hours'."
            )
    elif len(change) == 1:
        raise invalid_options(
            f"Timeseries '{_SPAN}' and '{_ROUNDING}' need to be set alongside each other"
        )
    elif change[_SPAN] != change[_ROUNDING]:
        raise invalid_options(f"Timeseries '{_ROUNDING}' needs to be equal to '{_SPAN}'")
    for name in (_SPAN, _ROUNDING):
        if new[name] < old[name]:
            raise invalid_options(f"Timeseries '{name}' needs to be equal or greater to transition")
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


def series_of(buckets: Namespace) -> Namespace:
    return Namespace(buckets.db, buckets.name.removeprefix(BUCKETS_PREFIX))


def buckets_of(namespace: Namespace) -> Namespace:
    return Namespace(namespace.db, BUCKETS_PREFIX + namespace.name)


def bucket_view(namespace: Namespace, options: Document) -> Document:
    """The view on `system.buckets.NAME` by which mongod implements a time-series collection."""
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
