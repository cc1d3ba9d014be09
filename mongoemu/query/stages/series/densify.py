"""`$densify`: generates documents for the steps of a range that the input lacks."""

from collections.abc import Generator, Iterator
from itertools import islice, repeat
from typing import Any

from mongoemu.query.calendar.gregorian import DATETIME_TYPES, DAY, MILLISECOND
from mongoemu.query.calendar.units import UNIT_MILLIS, add_units, parse_unit
from mongoemu.query.context import Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.expressions.registry import NULLISH_TYPES
from mongoemu.query.fields import STRING, Fields, anything, array_of, of_type
from mongoemu.query.numbers import add, exact_long, subtract
from mongoemu.query.paths import Path, nested_field, parse_field_path, with_nested_field
from mongoemu.query.pipeline.parsing import compile_stage
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import BATCH_SIZE, Alias, Batches, Stage
from mongoemu.query.stages.series.partitioning import object_of_fields, stage_options
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import Key, compare, order_key
from mongoemu_storage.values.types import (
    DATE_TYPES,
    MISSING,
    NUMBER_TYPES,
    Document,
    date_from_millis,
    date_millis,
)

_MOST_GENERATED = 500_000
_ONLY = order_key({})  # the key of the partition that is the whole input
_STEP = of_type("decimal", "int", "long", "double")
_RANGE = Fields({"step": _STEP, "unit": STRING, "bounds": anything}, ("bounds", "step"))
_OPTIONS = Fields(
    {"field": STRING, "partitionByFields": array_of(STRING), "range": _RANGE}, ("field", "range")
)


class _Range:
    """`$densify`'s `range`. `start` and `end` are None for the bounds "full" and "partition"."""

    _length: Any = None  # the step as a timedelta, if it is short and always the same

    def __init__(self, spec: Document, context: Context) -> None:
        self._exact = not context.profile.early_dates_lose_a_second
        self.starts_at_bound = context.profile.densify_starts_at_bound
        self.fills_empty = context.profile.densifies_empty_ranges
        self.step, self.unit, bounds = spec["step"], spec.get("unit"), spec["bounds"]
        if compare(self.step, 0) <= 0:
            raise MongoError(
                5733401,
                "The step parameter in a range statement must be a strictly positive numeric value",
            )
        if self.unit is not None:
            self.step = exact_long(self.step)
            if self.step is None:
                raise MongoError(
                    6586400,
                    "The step parameter in a range statement must be a whole number when "
                    "densifying a date range",
                )
            if 0 < (millis := UNIT_MILLIS.get(parse_unit(self.unit), 0) * self.step) <= 365 * DAY:
                self._length = MILLISECOND * millis
        self.start, self.end = self._check_bounds(bounds)
        self.full, self.by_partition = bounds == "full", bounds == "partition"
        self.skips_first_gap = self.full and context.profile.densify_skips_first_gap
        self.is_filled_point = (
            self.fills_empty and self.start is not None and compare(self.start, self.end) == 0
        )

    def _check_bounds(self, bounds: Any) -> tuple[Any, Any]:
        if type(bounds) is str:
            if bounds not in ("full", "partition"):
                raise MongoError(5946802, "Bounds string must either be 'full' or 'partition'")
            return None, None
        if type(bounds) is not list:
            raise MongoError(
                5733404,
                "The bounds in a range statement must be the string 'full', 'partition', "
                "or an ascending array of two numbers or two dates",
            )
        if len(bounds) != 2:
            message = "A bounding array in a range statement must have exactly two elements"
            raise MongoError(5733403, message)
        start, end = bounds
        if compare(start, end) > 0:
            message = (
                "A bounding array must be an ascending array of either two dates or two numbers"
            )
            raise MongoError(5733402, message)
        self._check_types(type(start), type(end))
        return start, end

    def _check_types(self, start: type, end: type) -> None:
        mixed = "A bounding array must contain either both dates or both numeric types"
        if start in NUMBER_TYPES:
            if self.unit is not None:
                raise MongoError(5733409, "Numeric bounds may not have unit parameter")
            if end not in NUMBER_TYPES:
                raise MongoError(5733406, mixed)
            if not start is end is type(self.step):
                message = "Upper bound, lower bound, and step must all have the same type"
                raise MongoError(5876900, message)
        elif start not in DATE_TYPES:
            raise MongoError(5946800, "Explicit bounds must be numeric or dates")
        elif end not in DATE_TYPES:
            raise MongoError(5733405, mixed)
        elif self.unit is None:
            raise MongoError(5733410, "A bounding array of dates must specify a unit")

    def check(self, value: Any) -> None:
        if type(value) in DATE_TYPES:
            found = "date densify value in collection when step does not have a date unit."
        elif type(value) in NUMBER_TYPES:
            found = "numeric densify value in collection when step has a date unit."
        else:
            raise MongoError(5733201, "Densify field type must be numeric or a date")
        if (type(value) in DATE_TYPES) != (self.unit is not None):
            raise MongoError(6053600, f"Encountered {found}")

    def moved(self, value: Any, direction: int = 1) -> Any:
        if self.unit is None:
            return (add if direction > 0 else subtract)(value, self.step)
        if self._length and type(value) in DATETIME_TYPES and 1970 <= value.year < 9999:
            return value + self._length if direction > 0 else value - self._length
        amount = direction * self.step
        return date_from_millis(add_units(date_millis(value), self.unit, amount, exact=self._exact))


class _Partition:
    """One partition: the fields that generated documents copy, and its last step so far."""

    __slots__ = ("fields", "reached")

    def __init__(self, fields: Document, reached: Any) -> None:
        self.fields = fields
        self.reached = reached


class _Densify(Stage):
    """`$densify` proper, which expects its input sorted."""

    name = "$densify"
    keeps_bytes = True

    def __init__(self, field: str, partition_fields: list[str], span: _Range, context: Context):
        self.path = parse_field_path(field)
        self.range = span
        self.partitioned = bool(partition_fields)
        self.fields_of = compile_expression(object_of_fields(partition_fields), context).evaluate
        self.collator = context.collator
        self.environment = context.environment
        self._partition_paths = set(map(parse_field_path, partition_fields))

    def needs(self) -> set[Path]:
        return {self.path, *self._partition_paths}

    def run(self, batches: Batches) -> Batches:
        run = _Run(self)
        for documents in batches:
            yield from _batched(run.through(documents))
            yield []
        yield from _batched(run.rest())


def _batched(documents: Iterator[Document]) -> Batches:
    """The documents in batches. On an error, those before it are yielded first."""
    while True:
        batch: list[Document] = []
        try:
            batch += islice(documents, BATCH_SIZE)
        except MongoError:
            yield batch
            raise
        if not batch:
            return
        yield batch


class _Run:
    """One pass over the sorted input."""

    def __init__(self, stage: _Densify) -> None:
        self.stage = stage
        self.range = span = stage.range
        self.generated = 0
        self.lowest, self.highest = span.start, span.end
        self.partitions: dict[Key, _Partition] = {}
        if span.start is not None and not stage.partitioned:
            self.partitions[_ONLY] = _Partition({}, span.moved(span.start, -1))

    def through(self, documents: list[Document]) -> Iterator[Document]:
        """Yield each document, after those generated to fill the gap before it in its partition."""
        stage, span, partitions = self.stage, self.range, self.partitions
        fields: Document = {}
        key, checked = _ONLY, None
        for document, value in zip(documents, map(nested_field, documents, repeat(stage.path))):
            if type(value) not in NULLISH_TYPES:
                if type(value) is not checked:
                    span.check(value)
                    checked = type(value)
                if span.full:
                    self.lowest, self.highest = value if self.lowest is None else self.lowest, value
                if stage.partitioned:
                    fields = stage.fields_of(document)
                    key = order_key(fields, stage.collator)
                if key in partitions:
                    yield from self._catch_up(partitions[key], fields, value)
                else:
                    partitions[key] = partition = _Partition(fields, value)
                    yield from self._begin(partition, value)
            yield document

    def _begin(self, partition: _Partition, value: Any) -> Iterator[Document]:
        if self.lowest is None or compare(value, self.lowest) <= 0:
            return
        partition.reached = self.range.moved(self.lowest, -1)
        if not self.range.skips_first_gap or compare(value, self.range.moved(self.lowest)) > 0:
            yield from self._catch_up(partition, partition.fields, value)

    def _catch_up(self, partition: _Partition, fields: Document, value: Any) -> Iterator[Document]:
        span = self.range
        if span.start is not None and compare(partition.reached, span.start) < 0:
            partition.reached = span.moved(span.start, -1)
        limit = value if span.end is None or compare(value, span.end) < 0 else span.end
        first = span.moved(partition.reached)
        if (
            span.starts_at_bound
            and span.start is not None
            and compare(partition.reached, span.start) < 0
        ):
            first = span.start
        inclusive = span.is_filled_point and compare(value, limit) > 0
        following = yield from self._generate(partition, fields, first, limit, inclusive)
        if compare(following, value) == 0:
            partition.reached = value

    def rest(self) -> Iterator[Document]:
        """The documents that fill each partition from its last document to the upper bound."""
        span = self.range
        if span.fills_empty and span.start is not None and not self.partitions:
            self.partitions[_ONLY] = _Partition({}, span.moved(span.start, -1))
        partitions = self.stage.environment.chance.scrambled(list(self.partitions.values()))
        for partition in partitions if self.highest is not None else ():
            value = span.moved(partition.reached)
            if compare(partition.reached, self.lowest) < 0:
                value = self.lowest
            inclusive = span.full or span.is_filled_point
            yield from self._generate(partition, partition.fields, value, self.highest, inclusive)

    def _generate(
        self,
        partition: _Partition,
        fields: Document,
        value: Any,
        limit: Any,
        inclusive: bool = False,
    ) -> Generator[Document, None, Any]:
        """Yield a document for each step from `value` to `limit`, and return the next step."""
        while (place := compare(value, limit)) < 0 or (inclusive and place == 0):
            self.generated += 1
            if self.generated > _MOST_GENERATED:
                raise MongoError(
                    5897900,
                    f"Generated {self.generated} documents in $densify, which is over the limit "
                    f"of {_MOST_GENERATED}. Increase the 'internalQueryMaxAllowedDensifyDocs' "
                    "parameter to allow more generated documents",
                )
            if fields and nested_field(fields, self.stage.path) is not MISSING:
                message = "DocGenerator cannot include field that is being densified"
                raise MongoError(5733306, message)
            yield with_nested_field(fields, self.stage.path, value)
            partition.reached, value = value, self.range.moved(value)
        return value


@stage("$densify")
def compile_densify(spec: Any, context: Context) -> Stage:
    options = stage_options("$densify", spec, _OPTIONS)
    span = _Range(options["range"], context)
    partition_fields = options.get("partitionByFields", [])
    if options["field"] in partition_fields:
        raise MongoError(8993000, "partitionByFields cannot include field that is being densified")
    if span.by_partition and not partition_fields:
        raise MongoError(
            5733408,
            "One cannot specify the bounds as 'partition' without specifying a non-empty array "
            "of partitionByFields. You may have meant to specify 'full' bounds.",
        )
    densify = _Densify(options["field"], partition_fields, span, context)
    densify.spec = spec
    order: Document = {}
    for name in (*(() if span.full else partition_fields), options["field"]):
        if name in order and not context.profile.sort_keys_may_repeat:
            message = f"$sort key must not contain duplicate keys (field: '{name}')"
            raise MongoError(7472501, message)
        order[name] = 1
    return Alias(compile_stage("$sort", order, context), densify)
