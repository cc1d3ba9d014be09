"""The operators on whole values: `equals`, `in`, `range`, `exists` and `near`."""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from bson import ObjectId

from mongoemu.search.index.columns import Slots, distinct
from mongoemu.search.index.contents import LONGEST_TOKEN, PRESENT, is_uuid
from mongoemu.search.index.geometry import read_point
from mongoemu.search.operators.geo import DISTANCE_SCORE, near_point
from mongoemu.search.operators.registry import Operator, Place, operator
from mongoemu.search.queries.boolean import any_of
from mongoemu.search.queries.query import NOTHING, Constant, Query, Scored
from mongoemu.search.reader import Reader
from mongoemu.search.syntax import Fields, Spec, invalid
from mongoemu_storage.values.order import NATIVE_NUMBERS
from mongoemu_storage.values.types import (
    BINARY_TYPES,
    DATE_TYPES,
    INT64_MAX,
    INT64_MIN,
    clamped_long,
    date_millis,
)

_NUMERIC = ("date", "number")


class Value(NamedTuple):
    kind: str  # the type of field that can hold it
    key: Any  # as the index keeps it


class Bound(NamedTuple):
    key: Any
    is_inclusive: bool


def read_value(spec: Spec, may_be_null: bool = False) -> Value:
    value, kind = spec.value, type(spec.value)
    if kind in NATIVE_NUMBERS:
        return Value("number", value if kind is float else int(value))
    if kind in DATE_TYPES:
        return Value("date", date_millis(value))
    if kind in BINARY_TYPES:
        if not is_uuid(value):
            spec.fail("must be UUID subtype 4")
        return Value("uuid", bytes(value))
    if kind is ObjectId:
        return Value("objectId", value.binary)
    if kind is str or kind is bool:
        return Value("token" if kind is str else "boolean", value)
    if value is None and may_be_null:
        return Value("null", None)
    spec.expected("boolean, objectId, number, string, date, uuid, or null")


def read_values(spec: Spec, specs: list[Spec]) -> list[Value]:
    values = [read_value(each) for each in specs]
    if len({value.kind for value in values}) > 1:
        spec.fail("must have elements of the same type")
    return values


def _key(reader: Reader, path: str, kind: str, key: Any) -> Any:
    if kind != "token":
        return key
    if (field := reader.field(path)) and field.token:
        return field.token(key)
    # Atlas reports the missing mapping only if the value is not one term to the default analyzer.
    text = reader.contents.definition.default_text
    if text and len(text.search_analyzer.tokens(key)) != 1:
        raise invalid(f"Path '{path}' needs to be indexed as token")
    return key


def _found(reader: Reader, path: str, kind: str, slots: Slots) -> Query:
    if reader.contents.definition.default_text:  # a vector index has refused such a path already
        reader.note_unindexed(path, None if kind == "null" else kind)
    return reader.matching(slots, f"$type:{kind}/{path}")


def equal_to(reader: Reader, path: str, value: Value) -> Query:
    if value.kind in _NUMERIC:
        return in_range(reader, path, value.kind, Bound(value.key, True), Bound(value.key, True))
    return among(reader, path, [value])


def among(reader: Reader, path: str, values: list[Value]) -> Query:
    kind = values[0].kind
    keys = [_key(reader, path, *value) for value in values]
    if kind not in _NUMERIC:
        return _found(reader, path, kind, reader.labels(path, kind).among(keys))
    found = []
    for slots, held in reader.all_numbers(path, kind):
        wanted = np.array(list(map(float if held.dtype.kind == "f" else clamped_long, keys)))
        found.append(slots[np.isin(held, wanted) | (np.isnan(held) & np.isnan(wanted).any())])
    return _found(reader, path, kind, distinct(np.sort(np.concatenate(found))))


def _limit(bound: Bound | None, direction: int, is_double: bool) -> Any:
    """A bound as an inclusive one, in the column's type. `direction` is -1 for a lower bound."""
    if is_double:
        if bound is None:
            return direction * sys.float_info.max
        key = float(bound.key)
        return key if bound.is_inclusive else math.nextafter(key, -direction * math.inf)
    if bound is None or not math.isfinite(bound.key):
        return direction * math.inf if bound is None else bound.key
    outwards, inwards = (math.floor, math.ceil) if direction < 0 else (math.ceil, math.floor)
    return inwards(bound.key) if bound.is_inclusive else outwards(bound.key) - direction


def _numbers_in_range(slots: Slots, held: Any, low: Bound | None, high: Bound | None) -> Slots:
    is_double = held.dtype.kind == "f"
    least, most = _limit(low, -1, is_double), _limit(high, 1, is_double)
    lowest, highest = (
        (-sys.float_info.max, sys.float_info.max) if is_double else (INT64_MIN, INT64_MAX)
    )
    if not (least <= highest and most >= lowest):
        return slots[:0]
    if not is_double:
        least, most = max(least, lowest), min(most, highest)
    kept: Slots = slots[(held >= least) & (held <= most)]
    return kept


def in_range(reader: Reader, path: str, kind: str, low: Bound | None, high: Bound | None) -> Query:
    if kind in _NUMERIC:
        found = [_numbers_in_range(*column, low, high) for column in reader.all_numbers(path, kind)]
        return _found(reader, path, kind, distinct(np.sort(np.concatenate(found), kind="stable")))
    low, high = (b and b._replace(key=_key(reader, path, kind, b.key)) for b in (low, high))
    return _found(reader, path, kind, reader.labels(path, kind).where(between(low, high)))


def between(low: Bound | None, high: Bound | None) -> Callable[[Any], bool]:
    return lambda key: (
        (low is None or key > low.key or (low.is_inclusive and key == low.key))
        and (high is None or key < high.key or (high.is_inclusive and key == high.key))
    )


def having(reader: Reader, path: str) -> Query:
    if len(path) > LONGEST_TOKEN:
        raise invalid(
            f"Field name length in exists query must not exceed {LONGEST_TOKEN} characters"
        )
    return reader.matching(reader.labels("", PRESENT).among([path]), f"$meta/fieldNames:{path}")


@operator("equals")
def _equals(fields: Fields, place: Place) -> Operator:
    path, value = place.path(fields["path"]), read_value(fields["value"], may_be_null=True)
    return lambda reader: equal_to(reader, path, value)


@operator("in")
def _in(fields: Fields, place: Place) -> Operator:
    paths, values = place.paths(fields), read_values(fields["value"], fields["value"].one_or_more())
    return lambda reader: Constant(any_of([among(reader, path, values) for path in paths]))


@operator("range")
def _range(fields: Fields, place: Place) -> Operator:
    names = fields.at_most_one("gt", "gte"), fields.at_most_one("lt", "lte")
    values = {name: read_value(fields[name]) for name in names if name}
    if not values:
        fields.fail("must specify at least one of [lt, lte, gt, gte]")
    kind, *others = {value.kind for value in values.values()}
    if others:
        fields.fail("bounds must be of the same type")
    if kind == "boolean":
        fields.fail("range operator does not support BOOLEAN point type")
    low, high = (Bound(values[name].key, name.endswith("e")) if name else None for name in names)
    if low and high and low.key > high.key:
        fields.fail("gt/gte must not be greater than lt/lte")
    if low and high and low.key == high.key and not (low.is_inclusive and high.is_inclusive):
        fields.fail("bounds must both be inclusive if they are equal")
    paths = place.paths(fields)
    return lambda reader: any_of([in_range(reader, path, kind, low, high) for path in paths])


@operator("exists")
def _exists(fields: Fields, place: Place) -> Operator:
    path = place.path(fields["path"])

    def bind(reader: Reader) -> Query:
        reader.note_unindexed(path)
        return having(reader, path)

    return bind


@operator("near")
def _near(fields: Fields, place: Place) -> Operator:
    paths, pivot, origin = place.paths(fields), fields["pivot"].positive_number(), fields["origin"]
    if type(origin.value) is dict:
        point = read_point(origin)
        return lambda reader: any_of([near_point(reader, path, point, pivot) for path in paths])
    if (value := read_value(origin)).kind not in _NUMERIC:
        origin.fail(f"Unsupported type: {value.kind}")
    return lambda reader: any_of([_near_number(reader, path, value, pivot) for path in paths])


def _near_number(reader: Reader, path: str, origin: Value, pivot: float) -> Query:
    """As on Atlas, numbers and dates in arrays are ignored."""
    reader.note_unindexed(path, origin.kind)
    slots, held = reader.numbers(path, origin.kind)
    slots, held = slots[reader.current[slots]], held[reader.current[slots]]
    if held.dtype.kind == "f":
        distances = abs(held - float(origin.key))
    elif pivot < 1:
        return NOTHING
    else:
        key, pivot = clamped_long(origin.key), float(int(pivot))
        # The difference of two longs may overflow, but it fits an unsigned long.
        differences = np.where(held > key, held - key, key - held)
        distances = differences.astype(np.uint64).astype(np.float64)
    scores = np.nan_to_num(pivot / (pivot + distances)).astype(np.float32)
    return Scored(slots, scores, DISTANCE_SCORE)
