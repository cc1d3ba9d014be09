"""`$bucket`, which groups by given boundaries, and `$bucketAuto`, which finds its own."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import pairwise
from typing import Any

from mongoemu.query.accumulators import compile_accumulated_field
from mongoemu.query.accumulators.keys import ordering_of
from mongoemu.query.accumulators.limits import Limited
from mongoemu.query.context import Context
from mongoemu.query.expressions import Constant, Expression, compile_constant, compile_expression
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.tree import Call
from mongoemu.query.numbers import as_double, exact_int
from mongoemu.query.paths import Path
from mongoemu.query.pipeline.parsing import compile_stage
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Alias, Batches, Stage, in_batches
from mongoemu.query.sorting import Sort
from mongoemu.query.stages.grouping.granularities import Rounder, parse_granularity
from mongoemu.query.stages.grouping.group import GroupStage, paths_read
from mongoemu.query.stages.grouping.groups import Groups, Outputs
from mongoemu_storage.values.columns import missing_as_null
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import natively_ordered, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, NUMBER_TYPES, Document, type_name

_COUNT = {"count": {"$sum": 1}}
_NO_BRANCH = "$switch could not find a matching branch for an input, and no default was specified."

Option = Callable[[Any, Context], Any]
Buckets = list[tuple[slice, Document]]


def _read_options(
    spec: Document, options: Mapping[str, Option], context: Context, unknown: tuple[int, str]
) -> Document:
    read = {}
    for name, value in spec.items():
        if name not in options:
            raise MongoError(unknown[0], unknown[1].format(name))
        read[name] = options[name](value, context)
    return read


def _of_type(value: Any, kind: type, code: int, complaint: str) -> Any:
    if type(value) is not kind:
        raise MongoError(code, complaint.format(type_name(value)))
    return value


def _group_by(code: int, complaint: str, shortest: int = 1) -> Option:
    def read(spec: Any, context: Context) -> Expression:
        start = next(iter(spec), "") if type(spec) is dict else spec
        if type(start) is not str or not start.startswith("$") or len(start) < shortest:
            raise MongoError(code, complaint.format(render(spec)))
        return compile_expression(spec, context)

    return read


def _compile_outputs(spec: Document, context: Context) -> Outputs:
    return {name: compile_accumulated_field(name, item, context) for name, item in spec.items()}


def _constant(spec: Any, context: Context, code: int, complaint: str) -> Any:
    if (constant := compile_constant(spec, context)) is None:
        raise MongoError(code, complaint.format(render(spec)))
    return constant.value


def _boundaries(spec: Any, context: Context) -> list[Any]:
    field = "The $bucket 'boundaries' field must"
    _of_type(spec, list, 40200, field + " be an array, but found type: {}.")
    not_constant = field + " be an array of constant values, but found value: {}."
    values = [_constant(item, context, 40191, not_constant) for item in spec]
    if len(values) < 2:
        message = f"{field} have at least 2 values, but found {len(values)} value(s)."
        raise MongoError(40192, message)
    for index, (lower, upper) in enumerate(pairwise(values)):
        lower_key, upper_key = (order_key(value, context.collator) for value in (lower, upper))
        if lower_key[0] != upper_key[0]:
            raise MongoError(
                40193,
                "All values in the the 'boundaries' option to $bucket must have the same type. "
                f"Found conflicting types {type_name(lower)} and {type_name(upper)}.",
            )
        if not lower_key < upper_key:
            raise MongoError(
                40194,
                f"The 'boundaries' option to $bucket must be sorted, but elements {index} and "
                f"{index + 1} are not in ascending order ({render_value(lower)} is not less than "
                f"{render_value(upper)}).",
            )
    return values


_BUCKET_OPTIONS: dict[str, Option] = {
    "groupBy": _group_by(
        40202,
        "The $bucket 'groupBy' field must be defined as a $-prefixed path or an expression, "
        "but found: {}.",
    ),
    "boundaries": _boundaries,
    "default": lambda spec, context: _constant(
        spec,
        context,
        40195,
        "The $bucket 'default' field must be a constant expression, but found: {}.",
    ),
    "output": lambda spec, _: _of_type(
        spec, dict, 40196, "The $bucket 'output' field must be an object, but found type: {}."
    ),
}


def _bucket_key(options: Document, context: Context) -> Expression:
    """The `$switch` that gives a document's bucket."""
    group_by, boundaries, collator = options["groupBy"], options["boundaries"], context.collator
    keys = [order_key(value, collator) for value in boundaries]
    default = options.get("default", MISSING)
    if keys[0] <= order_key(default, collator) < keys[-1]:
        raise MongoError(
            40199,
            "The $bucket 'default' field must be less than the lowest boundary or greater "
            "than or equal to the highest boundary.",
        )
    ids = [default, *boundaries[:-1], default]

    def classify(documents: list[Document]) -> list[Any]:
        values, bounds = group_by.column(documents), boundaries
        together = values + bounds
        if not natively_ordered(together, set(map(type, together)), collator):
            values, bounds = [order_key(value, collator) for value in values], keys
        found = [ids[bisect_right(bounds, value)] for value in values]
        if default is MISSING and MISSING in found:
            raise MongoError(40066, _NO_BRANCH)
        return found

    return Call("$switch", [group_by], lambda document: classify([document])[0], classify)


@stage("$bucket", shown_as="$group", drops_scores=True)
def compile_bucket(spec: Any, context: Context) -> Stage:
    _of_type(spec, dict, 40201, "Argument to $bucket stage must be an object, but found type: {}.")
    unknown = (40197, "Unrecognized option to $bucket: {}.")
    options = _read_options(spec, _BUCKET_OPTIONS, context, unknown)
    if "groupBy" not in options or "boundaries" not in options:
        raise MongoError(40198, "$bucket requires 'groupBy' and 'boundaries' to be specified.")
    key, output = _bucket_key(options, context), options.get("output", _COUNT)
    if "_id" in output:
        raise MongoError(15948, "a group's _id may only be specified once")
    group_spec = {"_id": spec["groupBy"], **output}
    group = GroupStage(key, _compile_outputs(output, context), group_spec, context)
    group.name, group.spec = "$bucket", spec
    return Alias(group, compile_stage("$sort", {"_id": 1}, context))


def _bucket_count(spec: Any, _: Context) -> int:
    field = "The $bucketAuto 'buckets' field must be"
    if type(spec) not in NUMBER_TYPES:
        raise MongoError(40241, f"{field} a numeric value, but found type: {type_name(spec)}")
    count = exact_int(spec)
    if count is None:
        message = f"{field} representable as a 32-bit integer, but found {as_double(spec):g}"
        raise MongoError(40242, message)
    return count


def _auto_outputs(spec: Any, context: Context) -> Outputs:
    complaint = "The $bucketAuto 'output' field must be an object, but found type: {}"
    outputs = _compile_outputs(_of_type(spec, dict, 40244, complaint), context)
    if any(isinstance(each, Limited) and type(each.n) is not Constant for each in outputs.values()):
        raise MongoError(4544714, "Can't refer to the group key in $bucketAuto")
    return outputs


def _granularity(spec: Any, _: Context) -> Rounder:
    complaint = "The $bucketAuto 'granularity' field must be a string, but found type: {}"
    return parse_granularity(_of_type(spec, str, 40261, complaint))


_AUTO_OPTIONS: dict[str, Option] = {
    "groupBy": _group_by(
        40239,
        "The $bucketAuto 'groupBy' field must be defined as a $-prefixed path or an expression "
        "object, but found: {}",
        shortest=2,
    ),
    "buckets": _bucket_count,
    "output": _auto_outputs,
    "granularity": _granularity,
}


def _check_roundable(values: list[Any]) -> None:
    only = "$bucketAuto can specify a 'granularity' with {} only, but found a {}"
    for value in values:
        if type(value) not in NUMBER_TYPES:
            found = f"value with type: {type_name(value)}"
            raise MongoError(40258, only.format("numeric boundaries", found))
        if math.isnan(number := as_double(value)):
            raise MongoError(40259, only.format("numeric boundaries", "NaN"))
        if number < 0:
            raise MongoError(40260, only.format("non-negative numbers", "negative number"))


class _AutoBuckets(Stage):
    holds = "input"
    replaces = True

    def __init__(self, options: Document, context: Context) -> None:
        self._group_by: Expression = options["groupBy"]
        self._count: int = options["buckets"]
        self._round: Rounder | None = options.get("granularity")
        self._outputs = options.get("output") or _compile_outputs(_COUNT, context)
        self._collator, self._profile = context.collator, context.profile

    def needs(self) -> set[Path]:
        return paths_read([self._group_by], self._outputs)

    def run(self, batches: Batches) -> Batches:
        documents: list[Document] = []
        values: list[Any] = []
        for batch in batches:
            column = self._group_by.column(batch)
            if self._round:
                _check_roundable(column)
            documents += batch
            values += missing_as_null(column)
            yield []
        order: list[int] = []
        by_value = Sort(
            [("", 1)],
            lambda places: [[values[n] for n in places]],
            self._collator,
            self._profile.stable_sort,
        )
        for part in by_value.batches([list(range(len(values)))], list):
            order += part
            yield []
        ordered = list(map(values.__getitem__, order))
        buckets = list(self._divide(ordered, ordering_of(values, self._collator)))
        positions = cache(lambda: dict(zip(map(id, documents), range(len(documents)))))
        for accumulator in self._outputs.values():
            accumulator.positional &= self._profile.buckets_keep_input_order
            accumulator.position_of = lambda document: positions()[id(document)]
        try:
            yield from self._accumulate(documents, order, buckets)
        except MongoError:  # mongod gives the buckets before the one that fails
            for bucket in buckets:
                yield from self._accumulate(documents, order, [bucket])

    def _accumulate(self, documents: list[Document], order: list[int], buckets: Buckets) -> Batches:
        results = [{"_id": bounds, **dict.fromkeys(self._outputs)} for _, bounds in buckets]
        for positional in {output.positional for output in self._outputs.values()}:
            groups = Groups({n: o for n, o in self._outputs.items() if o.positional is positional})
            for span, bounds in buckets:
                places = sorted(order[span]) if positional else order[span]
                groups.add_whole(bounds, list(map(documents.__getitem__, places)))
            unfilled = iter(results)
            for batch in groups.results():
                for fields, result in zip(batch, unfilled):
                    result.update(fields)
                yield []
        yield from in_batches(results)

    def _divide(
        self, values: list[Any], key: Callable[[Any], Any]
    ) -> Iterator[tuple[slice, Document]]:
        """Yield each bucket's slice of the sorted values, and its `_id`."""
        size = max(1, math.floor(len(values) / self._count + 0.5))
        start, highest = 0, None
        for number in range(1, self._count + 1):
            if start == len(values):
                return
            stop = len(values) if number == self._count else min(start + size, len(values))
            last = values[stop - 1]
            stop = bisect_right(values, key(last), stop, key=key)
            if self._round is None:
                lowest, highest = values[start], values[min(stop, len(values) - 1)]
            else:
                lowest = highest if start else self._round(values[0], False)
                highest = self._round(last, True)
                stop = bisect_left(values, key(highest), stop, key=key)
                if as_double(highest) == 0 and stop < len(values):
                    highest = self._round(values[stop], False)
            yield slice(start, stop), {"min": lowest, "max": highest}
            start = stop


@stage("$bucketAuto", drops_scores=True)
def compile_bucket_auto(spec: Any, context: Context) -> Stage:
    _of_type(spec, dict, 40240, "The argument to $bucketAuto must be an object, but found type: {}")
    unknown = (40245, "Unrecognized option to $bucketAuto: {}")
    options = _read_options(spec, _AUTO_OPTIONS, context, unknown)
    if "groupBy" not in options or "buckets" not in options:
        raise MongoError(40246, "$bucketAuto requires 'groupBy' and 'buckets' to be specified")
    if (count := options["buckets"]) <= 0:
        message = f"The $bucketAuto 'buckets' field must be greater than 0, but found: {count}"
        raise MongoError(40243, message)
    return _AutoBuckets(options, context)
