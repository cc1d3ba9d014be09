"""Sets of values, as ordered lists of disjoint intervals."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any, NamedTuple

from bson import Code, DatetimeMS, MaxKey, MinKey, ObjectId, Timestamp

from mongoemu.query.indexes.keys import AFTER, descending
from mongoemu_storage.values import order
from mongoemu_storage.values.order import Collator, order_key
from mongoemu_storage.values.types import INT64_MAX, INT64_MIN, UNDEFINED, DBPointer, make_regex

Cut = tuple[Any, ...]
"""A boundary between keys: an order key is just before its value, and `key + AFTER` just after."""


class Interval(NamedTuple):
    low: Cut
    high: Cut
    low_value: Any
    high_value: Any

    @property
    def is_point(self) -> bool:
        return self.low + AFTER == self.high


Intervals = list[Interval]


def _mirror(cut: Cut) -> Cut:
    key = descending((cut[0], cut[1]))
    return key + AFTER if len(cut) == 2 else key


def mirrored(intervals: Intervals) -> Intervals:
    """The same values, as a descending field orders them."""
    if is_everything(intervals):
        return _EVERYTHING_MIRRORED
    return [
        Interval(_mirror(i.high), _mirror(i.low), i.high_value, i.low_value) for i in intervals
    ][::-1]


def point(value: Any, collator: Collator | None = None) -> Interval:
    key = order_key(value, collator)
    return Interval(key, key + AFTER, value, value)


def between(low: Any, high: Any, closed: bool, collator: Collator | None = None) -> Interval:
    """From `low` to `high`, which is part of it if `closed`."""
    end = order_key(high, collator)
    return Interval(order_key(low, collator), end + AFTER if closed else end, low, high)


EVERYTHING = between(MinKey(), MaxKey(), True)
_EVERYTHING_MIRRORED = [
    Interval(_mirror(EVERYTHING.high), _mirror(EVERYTHING.low), MaxKey(), MinKey())
]
NULL = point(None)
NUMBERS = between(float("-inf"), float("inf"), True)

_FIRST_ID = ObjectId(bytes(12))
_FIRST_POINTER = DBPointer("", _FIRST_ID)
_ENDS: dict[int, tuple[Any, Any, bool]] = {
    order.MIN_KEY_RANK: (MinKey(), MinKey(), True),
    order.UNDEFINED_RANK: (UNDEFINED, UNDEFINED, True),
    order.NULL_RANK: (None, None, True),
    order.NUMBER_RANK: (float("nan"), float("inf"), True),
    order.STRING_RANK: ("", {}, False),
    order.OBJECT_RANK: ({}, [], False),
    order.ARRAY_RANK: ([], b"", False),
    order.BINARY_RANK: (b"", _FIRST_ID, False),
    order.OBJECT_ID_RANK: (_FIRST_ID, ObjectId(b"\xff" * 12), True),
    order.BOOL_RANK: (False, True, True),
    order.DATE_RANK: (DatetimeMS(INT64_MIN), DatetimeMS(INT64_MAX), True),
    order.TIMESTAMP_RANK: (Timestamp(0, 0), Timestamp(2**32 - 1, 2**32 - 1), True),
    order.REGEX_RANK: (make_regex("", ""), _FIRST_POINTER, False),
    order.DB_POINTER_RANK: (_FIRST_POINTER, Code(""), False),
    order.CODE_RANK: (Code(""), Code("", {}), False),
    order.CODE_WITH_SCOPE_RANK: (Code("", {}), MaxKey(), False),
    order.MAX_KEY_RANK: (MaxKey(), MaxKey(), True),
}
_BRACKETS = {rank: between(*ends) for rank, ends in _ENDS.items()}


def bracket(rank: int, collator: Collator | None = None) -> Interval:
    """The interval of all values of one type bracket, such as all numbers."""
    return _BRACKETS[rank] if collator is None else between(*_ENDS[rank], collator)


def union(intervals: Iterable[Interval]) -> Intervals:
    joined: Intervals = []
    for interval in sorted(intervals, key=itemgetter(0)):
        if not joined or joined[-1].high < interval.low:
            joined.append(interval)
        elif joined[-1].high < interval.high:
            joined[-1] = joined[-1]._replace(high=interval.high, high_value=interval.high_value)
    return joined


def intersection(these: Intervals, those: Intervals) -> Intervals:
    common = []
    here = there = 0
    while here < len(these) and there < len(those):
        this, that = these[here], those[there]
        start = that if this.low < that.low else this
        if this.high < that.high:
            end, here = this, here + 1
        else:
            end, there = that, there + 1
        if start.low < end.high:
            common.append(Interval(start.low, end.high, start.low_value, end.high_value))
    return common


def intersection_of_all(sets: list[Intervals]) -> Intervals:
    """Intersect by halves, which avoids quadratic time for thousands of `$ne` conditions."""
    if len(sets) < 2:
        return sets[0] if sets else [EVERYTHING]
    half = len(sets) // 2
    return intersection(intersection_of_all(sets[:half]), intersection_of_all(sets[half:]))


def complement(intervals: Intervals) -> Intervals:
    starts = [(EVERYTHING.low, MinKey()), *((each.high, each.high_value) for each in intervals)]
    ends = [*((each.low, each.low_value) for each in intervals), (EVERYTHING.high, MaxKey())]
    return [
        Interval(low, high, low_value, high_value)
        for (low, low_value), (high, high_value) in zip(starts, ends)
        if low < high
    ]


def includes(these: Intervals, those: Intervals) -> bool:
    return not intersection(complement(these), those)


def is_everything(intervals: Intervals) -> bool:
    return len(intervals) == 1 and (
        intervals[0] is EVERYTHING or intervals[0][:2] == EVERYTHING[:2]
    )
