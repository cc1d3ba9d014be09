"""Facets: counts of the hits by string value, or by range of numbers or dates."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from bson import Int64

from mongoemu.search.index.columns import Flags, Slots
from mongoemu.search.index.contents import indexed_number
from mongoemu.search.reader import Reader
from mongoemu.search.syntax import Fields, Spec, invalid
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import NATIVE_NUMBERS
from mongoemu_storage.values.types import DATE_TYPES, Document, date_millis

Facet = Callable[[Reader, Flags], list[Document]]
"""Returns the buckets. The flags say for each slot whether it is a hit."""

_MOST_BUCKETS = 1000


def read_facet(spec: Spec) -> Facet:
    with spec.fields() as fields:
        kind, path = fields["type"].choice("date", "number", "string"), fields["path"].string()
        if kind == "string":
            most = fields.get("numBuckets", 10).integer(1, _MOST_BUCKETS)
            return lambda reader, hits: _string_buckets(reader, hits, path, most)
        boundaries = _boundaries(fields, kind)
        default = fields.name("default")
        return lambda reader, hits: _range_buckets(reader, hits, kind, path, boundaries, default)


def _boundaries(fields: Fields, kind: str) -> list[Any]:
    spec = fields["boundaries"]
    for each in spec.array(may_be_empty=True):
        if type(each.value) not in (DATE_TYPES if kind == "date" else NATIVE_NUMBERS):
            each.expected("date time" if kind == "date" else "int32, int64, or double")
    if not 2 <= len(spec.value) <= _MOST_BUCKETS:
        spec.fail(f"size must be within bounds: [2..{_MOST_BUCKETS}]")
    keys = list(map(date_millis, spec.value)) if kind == "date" else spec.value
    if not all(first < second for first, second in pairwise(keys)):
        spec.fail(f"must be distinct {kind}s in ascending order")
    return list(spec.value)


def _not_indexed(path: str, kind: str) -> MongoError:
    message = f'Cannot facet on field "{path}" because it was not indexed as a "{kind}" field.'
    return invalid(message)


def _bucket(name: Any, count: int) -> Document:
    return {"_id": name, "count": Int64(count)}


def _documents_by_code(slots: Slots, codes: Slots, size: int) -> list[int]:
    """A document counts once in a bucket, however many of its values lie there."""
    pairs = np.unique(slots * size + codes) if (slots[1:] <= slots[:-1]).any() else codes
    counts: list[int] = np.bincount(pairs % max(1, size), minlength=size).tolist()
    return counts


def _string_buckets(reader: Reader, hits: Flags, path: str, most: int) -> list[Document]:
    field = reader.field(path)
    if not field or not (field.token or "stringFacet" in field.types):
        raise _not_indexed(path, "token")
    labels = reader.labels(path, "stringFacet" if "stringFacet" in field.types else "token")
    slots, codes = labels.entries()
    counts = _documents_by_code(slots[hits[slots]], codes[hits[slots]], len(labels.codes))
    commonest = sorted((-count, name) for name, count in zip(labels.codes, counts) if count)
    return [_bucket(name, -count) for count, name in commonest[:most]]


def _range_buckets(
    reader: Reader, hits: Flags, kind: str, path: str, boundaries: list[Any], default: str | None
) -> list[Document]:
    field = reader.field(path)
    if not field or field.types.isdisjoint([kind, f"{kind}Facet"]):
        raise _not_indexed(path, kind)
    number = (field.number_facet or field.number) if kind == "number" else None
    is_plain = kind in field.types and (number is None or number == field.number)
    keys = [indexed_number(number, each) if number else date_millis(each) for each in boundaries]
    if len(set(keys)) < len(keys):
        raise invalid("Cannot use multiple consecutive boundaries that resolve to the same number.")
    columns = reader.all_numbers(path, kind) if is_plain else [reader.numbers(path, f"{kind}Facet")]
    slots = np.concatenate([each for each, _ in columns])
    codes = np.concatenate([np.searchsorted(keys, values, "right") - 1 for _, values in columns])
    counted = hits[slots] & (codes >= 0) & (codes < len(keys) - 1)
    counts = _documents_by_code(slots[counted], codes[counted], len(keys) - 1)
    # mongot leaves out empty buckets if the query has `doesNotAffect`.
    buckets = [_bucket(*pair) for pair in zip(boundaries, counts) if pair[1] or not reader.facet]
    if default:
        buckets.append(_bucket(default, int((hits & ~reader.flags(slots[counted])).sum())))
    return buckets
