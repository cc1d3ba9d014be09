"""A time series as one of the kinds of collection."""

from collections.abc import Iterator, Sequence
from typing import Any

from mongoemu.execution.catalog.collection_options import stored_options
from mongoemu.execution.kinds.kind import Kind, Use
from mongoemu.execution.kinds.time_series import restrictions
from mongoemu.execution.kinds.time_series.measurements import (
    as_measurements,
    by_bucket,
    refuse_indexed_arrays,
)
from mongoemu.execution.kinds.time_series.options import (
    bucket_options,
    bucket_view,
    buckets_of,
    default_indexes,
    rebucketed,
)
from mongoemu.execution.names import view_exists
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, invalid_options, unsupported
from mongoemu_storage.values.types import Document, date_from_millis

_REFUSALS: dict[Use, tuple[int, str]] = {
    "lock": (codes.CommandNotSupportedOnView, "Taking {} lock for timeseries is not allowed"),
    "tail": (codes.InvalidPipelineOperator, "Tailable cursors are not supported in aggregation."),
    "watch": (
        codes.CommandNotSupportedOnView,
        "Cannot run aggregation on timeseries with namespace {}",
    ),
    "$merge": (codes.CommandNotSupportedOnView, "Namespace {} is a view, not a collection"),
    "$planCacheStats": (40602, "$planCacheStats is only valid as the first stage in a pipeline"),
}


class TimeSeries(Kind):
    noun = "time-series collection"
    differs_from_plain = "is not a timeseries collection"
    is_view_in_mongod = True
    has_id_index = False
    expires_by_option = True

    def __init__(self, options: Document) -> None:
        super().__init__(options)
        self._series: Document = options["timeseries"]

    def stored_as(self, namespace: Namespace) -> Namespace:
        return buckets_of(namespace)

    def view_definition(self, namespace: Namespace) -> Document:
        return bucket_view(namespace, self.options)

    def listing(self, collection: Collection) -> Iterator[Document]:
        namespace, options, info = collection.namespace, self.options, {"readOnly": False}
        yield {"name": namespace.name, "type": "timeseries", "options": options, "info": info}
        yield {
            "name": buckets_of(namespace).name,
            "type": "collection",
            "options": stored_options(bucket_options(options)),
            "info": {**info, "uuid": collection.source.uuid},
        }

    def stored_count(self, table: Table) -> int:
        """Buckets are only counted here, as packing them is slow."""
        measurements = [record.document for records in table.scan() for record in records]
        return len(by_bucket(self._series, measurements))

    def statistics(self, table: Table) -> Document:
        buckets, count = buckets_of(table.collection.namespace), self.stored_count(table)
        return {"timeseries": {"bucketsNs": str(buckets), "bucketCount": count}}

    def default_indexes(self) -> list[Document]:
        return default_indexes(self._series)

    def expired(self, now_millis: int) -> Iterator[Document]:
        if "expireAfterSeconds" in self.options:
            limit = date_from_millis(now_millis - self.options["expireAfterSeconds"] * 1000)
            yield {self._series["timeField"]: {"$lte": limit}}

    def stored_form(self, documents: Sequence[Document]) -> list[Document]:
        return as_measurements(self._series, documents)

    def check_use(self, use: Use, namespace: Namespace) -> None:
        if use not in _REFUSALS:
            raise unsupported(f"{use} on a time-series collection")
        code, message = _REFUSALS[use]
        raise MongoError(code, message.format(namespace))

    def check_existing(self, existing: Collection) -> None:
        if existing.is_view_in_mongod:
            raise view_exists(existing)
        raise MongoError(codes.NamespaceExists, f"Collection {existing.namespace} already exists.")

    def check_raw_data(self) -> None:
        raise unsupported("rawData in a database that has time-series collections")

    def check_index(self, given: Document, spec: Document) -> None:
        if "partialFilterExpression" in given and "collation" in given:
            raise MongoError(
                codes.IndexOptionsConflict,
                "On a time-series collection, partialFilterExpression and collation arguments "
                "are incompatible",
            )
        restrictions.check_index(self._series, spec)

    def check_indexable(self, indexes: Sequence[Index], documents: Sequence[Document]) -> None:
        refuse_indexed_arrays(self._series, indexes, documents)

    def check_statement(self, query: Document, update: Any, options: Document) -> None:
        restrictions.check_statement(self._series, query, update, options)

    def check_transaction_write(self, command: str, namespace: Namespace) -> None:
        raise restrictions.not_in_transaction(command, namespace)

    def changed_options(self, change: Document) -> Document:
        return {"timeseries": rebucketed(self._series, change.get("timeseries", {}))}

    def check_index_change(self, change: Document) -> None:
        if "prepareUnique" in change:
            message = "cannot set 'prepareUnique' for indexes of a time-series collection."
            raise invalid_options(message)
        if "expireAfterSeconds" in change:
            raise invalid_options(
                "TTL indexes are not supported for time-series collections. Please refer to the "
                "documentation and use the top-level 'expireAfterSeconds' option instead"
            )
