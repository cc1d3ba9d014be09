"""`$match`, `$sort`, `$skip` and `$limit`. At the start of a pipeline, they become its query."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions import UNREPEATABLE, compile_expression
from mongoemu.query.filters import RESTRICTED_OPERATORS, compile_filter
from mongoemu.query.filters.nodes import Matcher
from mongoemu.query.filters.operands import parse_long
from mongoemu.query.metadata import own_fields
from mongoemu.query.paths import Path, before_position
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import OPTIMIZING, WHOLE, Batches, Stage, transformed
from mongoemu.query.sorting import compile_sort
from mongoemu.query.spilling import Meter
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import INT64_MAX, Document

_MATCH_OPERATORS = RESTRICTED_OPERATORS - {"$near", "$where"}


class Match(Stage):
    name = "$match"
    changed = ()
    keeps_bytes = True

    def __init__(self, spec: Any, context: Context) -> None:
        if type(spec) is not dict:
            raise MongoError(15959, "the match filter must be an expression in an object")
        if context.scores:  # a `$match` sees no score metadata
            context = context.scope({})
            context.scores = frozenset()
        self.spec = spec
        self._context = context
        try:
            self.filter = compile_filter(spec, context, _MATCH_OPERATORS)
        except MongoError as error:
            folding = error.message.startswith("Failed to optimize expression")
            raise error.within(OPTIMIZING) if folding else error from None

    def needs(self) -> set[Path]:
        paths = filter_paths(self.spec, self._context)
        return {WHOLE} if paths is None else set(map(before_position, paths))

    def nodes(self) -> Iterator[Matcher]:
        pending = [self.filter.root]
        while pending:
            yield (node := pending.pop())
            pending += node.children

    @property
    def searches_text(self) -> bool:
        return _searches_text(self.spec)

    def run(self, batches: Batches) -> Batches:
        select, found = self.filter.select, self._context.found
        if found.meta_fields and "$expr" in found.filter_operators:  # a filter sees no `$meta`
            return transformed(lambda batch: select(batch, list(map(own_fields, batch))), batches)
        return transformed(lambda batch: select(batch, batch), batches)


def filter_paths(spec: Document, context: Context) -> list[str] | None:
    """The paths that a filter reads; None if it may read the whole document."""
    paths = []
    for name, operand in spec.items():
        found: list[list[str] | None] = [None]
        if name[:1] != "$":
            found = [[name]]
        elif name in ("$and", "$or", "$nor"):
            found = [filter_paths(branch, context) for branch in operand]
        elif name == "$expr":
            found = [_expression_paths(operand, context)]
        for part in found:
            if part is None:
                return None
            paths += part
    return paths


def _expression_paths(spec: Any, context: Context) -> list[str] | None:
    expression = compile_expression(spec, context)
    paths = expression.paths()
    if () in paths or any(node.name in ("$meta", *UNREPEATABLE) for node in expression.walk()):
        return None
    return [".".join(path) for path in paths]


def _searches_text(spec: Document) -> bool:
    branches = [branch for name in ("$and", "$or") for branch in spec.get(name, ())]
    return "$text" in spec or any(map(_searches_text, branches))


class Sort(Stage):
    holds = "input"
    keeps_bytes = True
    meter: Meter | None = None  # for the planner, if the query takes this stage over

    def __init__(self, spec: Any, context: Context) -> None:
        if type(spec) is not dict:
            raise MongoError(15973, "the $sort key specification must be an object")
        if not spec:
            raise MongoError(15976, "$sort stage must have at least one sort key")
        if context.profile.sort_keys_may_repeat:  # the last direction counts
            spec = {str(name): direction for name, direction in spec.items()}
        self.order = compile_sort(spec, context)

    def needs(self) -> set[Path]:
        return {tuple(path.split(".")) for path, _ in self.order.fields}

    def settle(self, earlier: list[Stage], later: list[Stage]) -> None:
        if later and type(window := later[0]) is Slice and window.limit:
            self.limit = window.skip + window.limit

    def run(self, batches: Batches) -> Batches:
        return self.order.batches(batches, lambda documents: documents, self.limit)


class Slice(Stage):
    """`$skip`, `$limit`, or both merged. A `limit` of 0 means no limit."""

    changed = ()
    keeps_bytes = True

    def __init__(self, skip: int, limit: int) -> None:
        self.name = "$limit" if limit else "$skip"
        self.spec = limit or skip
        self.skip = skip
        self.limit = limit

    def needs(self) -> set[Path]:
        return set()

    def then(self, other: "Slice") -> "Slice | None":
        """This slice and the next merged into one; None if together they leave no document."""
        left = self.limit - other.skip
        if self.limit and left <= 0:
            return None
        limit = min(left, other.limit or left) if self.limit else other.limit
        return Slice(min(self.skip + other.skip, INT64_MAX), limit)

    def run(self, batches: Batches) -> Batches:
        start = self.skip
        stop = start + self.limit if self.limit else INT64_MAX
        for batch in batches:
            yield batch[start:stop]
            start = max(0, start - len(batch))
            stop -= len(batch)
            if stop <= 0:
                return


def after_query(stages: list[Stage]) -> list[Stage]:
    """The stages that follow the leading `$match`, `$sort` and slice, which become the query."""
    start = 0
    for kind in (Match, Sort, Slice):
        start += start < len(stages) and type(stages[start]) is kind
    return stages[start:]


_selecting = partial(stage, selects=True, reusable=True)
_selecting("$match", in_change_stream=True)(Match)
_selecting("$sort")(Sort)


@_selecting("$skip")
def _skip(spec: Any, _: Context) -> Stage:
    return Slice(_amount("$skip", spec, 5107200), 0)


@_selecting("$limit")
def _limit(spec: Any, _: Context) -> Stage:
    limit = _amount("$limit", spec, 5107201)
    if not limit:
        raise MongoError(15958, "the limit must be positive")
    return Slice(0, limit)


def _amount(name: str, spec: Any, code: int) -> int:
    try:
        return parse_long(name, spec, negative=False)
    except MongoError as error:
        raise MongoError(code, f"invalid argument to {name} stage: {error.message}") from None
