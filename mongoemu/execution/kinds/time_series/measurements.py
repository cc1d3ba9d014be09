"""Measurements in the form and order in which mongod returns them from its buckets."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Hashable, Sequence
from operator import itemgetter
from typing import Any

from bson import DatetimeMS

from mongoemu.execution.kinds.time_series.options import bucket_millis
from mongoemu.query.indexes import definition_of
from mongoemu.query.indexes.extraction import follow
from mongoemu_storage.indexes import Index
from mongoemu_storage.values import codec
from mongoemu_storage.values.columns import field_of, kinds_of
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import DATE_TYPES, Document, Missing, date_millis

_Bucket = tuple[int, list[int]]  # its start, and the numbers of its measurements
_FULL_COUNT = 1000


def as_measurements(series: Document, documents: Sequence[Document]) -> list[Document]:
    """Order measurements by bucket, and their fields as mongod does: time, metadata, the rest."""
    time = series["timeField"]
    meta: Any = series.get("metaField")
    if not kinds_of(field_of(list(documents), time)) <= DATE_TYPES:
        raise bad_value(f"'{time}' must be present and contain a valid BSON UTC datetime value")
    bare, tagged = dict.fromkeys([time]), dict.fromkeys([time, meta])
    rows: list[Any] = [(tagged if meta in document else bare) | document for document in documents]
    if not kinds_of(field_of(rows, meta)).isdisjoint((dict, list)):
        for row in rows:
            if meta in row:
                row[meta] = _sorted_fields(row[meta])
    return [row for _, own in by_bucket(series, rows) for row in own] if len(rows) > 1 else rows


def refuse_indexed_arrays(
    series: Document, indexes: Sequence[Index], documents: Sequence[Document]
) -> None:
    """Refuse an array in an indexed measurement field, as mongod does."""
    for index in indexes:
        for path, kind in zip(definition_of(index).paths, index.spec["key"].values()):
            measured = path[0] not in (series["timeField"], series.get("metaField"))
            if (
                measured
                and kind != "2dsphere"
                and any(type(follow(d, path)[0]) is list for d in documents)
            ):
                raise MongoError(5930501, "Indexed measurement field contains an array value")


def _sorted_fields(value: Any) -> Any:
    if type(value) is dict:
        return {name: _sorted_fields(value[name]) for name in sorted(value, key=str)}
    return list(map(_sorted_fields, value)) if type(value) is list else value


def by_bucket(series: Document, rows: list[Document]) -> list[tuple[int, list[Document]]]:
    """Each bucket's start and measurements. Both are in the order of time."""
    times = list(map(itemgetter(series["timeField"]), rows))
    if DatetimeMS in map(type, times):  # it cannot be compared with a datetime
        times = list(map(DatetimeMS, map(date_millis, times)))
    by_source: defaultdict[Hashable, list[int]] = defaultdict(list)
    for number, source in enumerate(_sources(rows, series.get("metaField"))):
        by_source[source].append(number)
    span, rounding = bucket_millis(series)
    buckets = [each for own in by_source.values() for each in _filled(own, times, span, rounding)]
    return [
        (start, [rows[number] for number in sorted(numbers, key=times.__getitem__)])
        for start, numbers in sorted(buckets)
    ]


def _filled(numbers: list[int], times: list[Any], span: int, rounding: int) -> list[_Bucket]:
    """Put each measurement in the previous one's bucket, an earlier bucket, or a new one."""
    dates = [times[number] for number in numbers]
    start = date_millis(dates[0]) // rounding * rounding
    if start <= date_millis(min(dates)) and date_millis(max(dates)) < start + span:
        return [(start, numbers[at : at + _FULL_COUNT]) for at in range(0, len(dates), _FULL_COUNT)]
    own: list[int] = []
    buckets = [(start, own)]
    for number, time in zip(numbers, map(date_millis, dates)):
        if not start <= time < start + span or len(own) == _FULL_COUNT:
            place = bisect_right(buckets, time, key=itemgetter(0))
            start, own = buckets[place - 1] if place else (time - span, [])
            if time >= start + span or len(own) == _FULL_COUNT:
                start, own = time // rounding * rounding, []
                insort(buckets, (start, own), key=itemgetter(0))
        own.append(number)
    return buckets


def _sources(rows: list[Document], meta: Any) -> Sequence[Hashable]:
    """Each measurement's series. Two share a bucket only if their metadata has equal bytes."""
    sources = field_of(rows, meta)
    if kinds_of(sources) <= {str, int, Missing}:
        return sources
    return codec.encode_many([{"": row[meta]} if meta in row else {} for row in rows])
