"""`system.buckets.NAME`, through which mongodump and mongorestore move a time-series collection.

Buckets are not stored: they are packed when read, and unpacked when inserted. To detect a duplicate
bucket, its `_id` is traced to one of its measurements: a packed bucket's `_id` holds that record's
id, and an inserted bucket's `_id` is recorded.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from bson import Binary, ObjectId

from mongoemu.execution.catalog.collection_options import stored_options
from mongoemu.execution.catalog.creation import create_collection, id_index_spec
from mongoemu.execution.kinds.system_views import computed_table
from mongoemu.execution.kinds.time_series.measurements import as_measurements, by_bucket
from mongoemu.execution.kinds.time_series.options import (
    bucket_options,
    bucket_view,
    buckets_of,
    series_of,
)
from mongoemu.execution.names import bare_buckets
from mongoemu.execution.rules import compile_validator, rules_of
from mongoemu.execution.writes.batches import MAX_BATCH_SIZE, Batch
from mongoemu.execution.writes.insert_groups import INSERTED
from mongoemu.execution.writes.writer import Writer
from mongoemu.node.operation import Operation
from mongoemu.query.indexes import make_index
from mongoemu_storage.collection import Collection
from mongoemu_storage.log.entries import Change, Source
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.codec import bson_column
from mongoemu_storage.values.errors import MongoError, bad_value, too_large
from mongoemu_storage.values.order import Collator, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT64_MIN, MISSING, Document, date_from_millis

_FULL_BYTES = 125 * 1024
_MOST_UNPACKED_BYTES = 2 * codec.MAX_DOCUMENT_BYTES
_UNCOMPRESSED = 1
_RECORD_BYTES = 5  # at the end of a packed bucket's `_id`
_INSERTED = Namespace("local", "system.insertedBuckets")
_OPTIONS = {"clusteredIndex": {"v": 2, "key": {"_id": 1}, "name": "_id_", "unique": True}}


class _MixedTypes(Exception):
    """A measurement cannot join a bucket that has another type at one of its paths."""


class _Bucket:
    def __init__(self, first: Document, size: int, collator: Collator | None) -> None:
        self.rows = [first]
        self.size = size
        self.least = self.greatest = first
        self._collator = collator

    def takes(self, row: Document, size: int) -> bool:
        if self.size + size <= _FULL_BYTES:
            with suppress(_MixedTypes):
                self.least = self._extreme(min, self.least, row)
                self.greatest = self._extreme(max, self.greatest, row)
                self.rows.append(row)
                self.size += size
                return True
        return False

    def _extreme(self, choose: Any, old: Any, new: Any) -> Any:
        """The lower or higher of two values: by field for objects, and by index for arrays."""
        if type(old) is dict and type(new) is dict:
            shared = old.keys() & new.keys()
            return (
                old | new | {name: self._extreme(choose, old[name], new[name]) for name in shared}
            )
        if type(old) is list and type(new) is list:
            both = [self._extreme(choose, *pair) for pair in zip(old, new)]
            return both + old[len(both) :] + new[len(both) :]
        old_key, new_key = order_key(old, self._collator), order_key(new, self._collator)
        if old_key[0] != new_key[0]:
            raise _MixedTypes
        return old if choose(old_key, new_key) is old_key else new

    def packed(self, series: Document, start: int, suffix: bytes) -> Document:
        time, meta = series["timeField"], series.get("metaField")
        data: dict[str, Document] = {}
        for number, row in enumerate(self.rows):
            for name, value in row.items():
                if name != meta:
                    data.setdefault(name, {})[str(number)] = value
        least, greatest = (
            {name: bound[name] for name in data} for bound in (self.least, self.greatest)
        )
        least[time] = date_from_millis(max(start, INT64_MIN))
        return {
            "_id": ObjectId((start // 1000 % 2**32).to_bytes(4) + suffix),
            "control": {"version": _UNCOMPRESSED, "min": least, "max": greatest},
            **({"meta": self.rows[0][meta]} if meta in self.rows[0] else {}),
            "data": data,
        }


def buckets_table(operation: Operation, namespace: Namespace) -> Collection | None:
    table = operation.table(series_of(namespace))
    if table is None or not (series := table.collection.source.time_series):
        return None
    collection = table.collection
    collation = rules_of(collection).collation
    collator = None if collation is None else collation.key
    records = [record for batch in table.scan() for record in batch]
    measurements = [record.document for record in records]
    numbers = {id(row): record.id for row, record in zip(measurements, records)}
    packed = []
    for start, rows in by_bucket(series, measurements):
        buckets: list[_Bucket] = []
        for row, raw in zip(rows, codec.encode_many(rows)):
            if not buckets or not buckets[-1].takes(row, len(raw)):
                buckets.append(_Bucket(row, len(raw), collator))
        for bucket in buckets:
            number = numbers[id(bucket.rows[0])].to_bytes(_RECORD_BYTES)
            packed.append(bucket.packed(series, start, _mark(collection.source) + number))
    source = collection.source._replace(namespace=namespace, options=_OPTIONS)
    index = make_index(id_index_spec(_OPTIONS), namespace)
    return computed_table(Collection(source, (index,), collection.log), packed)


def bucket_changes(change: Change) -> list[Change]:
    """A change to a time series as the oplog shows it. Each measurement has a bucket of its own."""
    namespace, uuid, options, _ = change.source
    stored = stored_options(bucket_options(options))
    buckets = Source(buckets_of(namespace), uuid, stored)
    if change.record_id:
        series, row = options["timeseries"], codec.decode(change.after or change.before or b"")
        ((start, _),) = by_bucket(series, [row])
        suffix = _mark(change.source) + change.record_id.to_bytes(_RECORD_BYTES)
        raw = codec.encode(_Bucket(row, 0, None).packed(series, start, suffix))
        kind = "replace" if change.kind == "update" else change.kind
        return [Change(kind, buckets, change.record_id, raw, None if kind == "delete" else raw)]
    view = Source(namespace, None, bucket_view(namespace, options))
    if change.kind == "create":
        return [
            Change("create", buckets, detail={"options": stored, "idIndex": None}),
            Change("create", view, detail={"options": view.options}),
        ]
    if change.kind == "drop":
        return [Change("drop", view), Change("drop", buckets, detail=change.detail)]
    return [change]


async def insert_buckets(batch: Batch, buckets: list[Document]) -> None:
    operation = batch.operation
    writer = Writer(operation, series_of(operation.namespace))
    await operation.node.locks.acquire(operation, writer.namespace)

    async def statement(index: int) -> Document:
        collection = operation.collection(writer.namespace)
        if collection is None or not (series := collection.source.time_series):
            raise bare_buckets()
        validator = compile_validator(
            operation, writer.namespace, bucket_options(collection.options)
        )
        validator.check([{"_id": ObjectId(), **buckets[index]}])
        if measurements := await _unpacked(operation, series, buckets[index]):
            _insert_once(writer, collection, buckets[index].get("_id"), measurements)
        return INSERTED

    await batch.run_all(statement)


def _mark(source: Source) -> bytes:
    """The part of a packed bucket's `_id` that says which collection it came from."""
    assert source.uuid is not None
    return bytes(source.uuid[:3])


def _insert_once(
    writer: Writer, collection: Collection, key: ObjectId | None, measurements: list[Document]
) -> None:
    if key is None:
        writer.insert(measurements)
        return
    operation = writer.operation
    notes = operation.collection(_INSERTED) or create_collection(operation, _INSERTED, {})
    name = f"{_mark(collection.source).hex()}.{key}"
    noted = notes.lookup(notes.indexes[0], order_key(name))
    numbers = [note.document["record"] for note in noted]
    if key.binary[4:-_RECORD_BYTES] == _mark(collection.source):
        numbers.append(int.from_bytes(key.binary[-_RECORD_BYTES:]))
    for record in filter(None, map(collection.get, numbers)):
        stored = as_measurements(collection.options["timeseries"], measurements)
        if record.raw in codec.encode_many(stored):
            raise _duplicate(operation.namespace, key)
    note = {"_id": name, "record": writer.insert(measurements)[0].id}
    for stale in noted:
        notes.delete(stale)
    notes.insert([codec.encode(note)], [note])


def _duplicate(buckets: Namespace, key: ObjectId) -> MongoError:
    shown = f"collection: {buckets} dup key: {render({'_id': key})} found value: {{}}"
    return MongoError(
        codes.DuplicateKey,
        f"E11000 duplicate key error {shown}",
        keyPattern={"_id": 1},
        keyValue={"_id": key},
        foundValue={},
    )


async def _unpacked(operation: Operation, series: Document, bucket: Document) -> list[Document]:
    metadata = (
        {series["metaField"]: bucket["meta"]} if "metaField" in series and "meta" in bucket else {}
    )
    measurements, size = [], 0
    for row in _rows(bucket["data"], series["timeField"]):
        measurements.append(metadata | {name: v for name, v in row.items() if v is not MISSING})
        size += len(codec.encode(measurements[-1])) + len(row)
        if size > _MOST_UNPACKED_BYTES:
            raise too_large(size, _MOST_UNPACKED_BYTES)
        if len(measurements) > MAX_BATCH_SIZE:
            raise bad_value(f"A bucket has more than {MAX_BATCH_SIZE} measurements")
        await operation.checkpoint()
    return measurements


def _rows(data: Document, time: str) -> Iterator[Document]:
    times = data.get(time, {})
    columns = {name: _values(name, column, times) for name, column in data.items()}
    for moment in columns.pop(time, ()):
        yield {time: moment} | {name: next(values, MISSING) for name, values in columns.items()}
    for name, values in columns.items():
        if next(values, MISSING) is not MISSING:
            raise _without_time(name)


def _values(name: str, column: Any, times: Any) -> Iterator[Any]:
    """A bucket column's values. Columns are all compressed, or all objects keyed "0", "1", ..."""
    if type(times) is not dict:
        if type(column) is not Binary or column.subtype != bson_column.SUBTYPE:
            raise bad_value(f"The column '{name}' of this bucket must be compressed")
        return bson_column.decompress(column)
    if type(column) is not dict:
        raise bad_value(f"The column '{name}' of this bucket must be an object")
    if not column.keys() <= times.keys():
        raise _without_time(name)
    return (column.get(number, MISSING) for number in times)


def _without_time(name: str) -> MongoError:
    return bad_value(f"The column '{name}' of a bucket has values that have no time")
