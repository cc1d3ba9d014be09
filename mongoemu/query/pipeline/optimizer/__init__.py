"""Stages reordered and merged as mongod does it, and the leading ones made into a query.

The order shows in answers: a document that is dropped early never meets a later stage's error.
"""

from collections.abc import Iterator
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.filters import compile_filter
from mongoemu.query.paths import Path, before_position, overlap
from mongoemu.query.pipeline.optimizer.field_order import settle_field_order
from mongoemu.query.pipeline.optimizer.redaction import is_redact_safe
from mongoemu.query.pipeline.optimizer.renaming import renamed, tests_existence
from mongoemu.query.pipeline.selection import Match, Slice, Sort, after_query, filter_paths
from mongoemu.query.pipeline.stage import Stage
from mongoemu.query.planner import Query
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document


def optimize(stages: list[Stage], context: Context) -> list[Stage]:
    placed: list[Stage] = []
    for stage in stages:
        if stage.chooses_input and all(type(s) is Match and not s.spec for s in placed):
            placed = [stage]
        elif type(stage) is Match:
            _place_match(placed, stage, context)
        elif type(stage) is Slice:
            _place_slice(placed, stage)
        elif type(stage) is Sort:
            _place_sort(placed, stage)
        elif placed and isinstance(last := placed[-1], Sort) and _undoes(stage, last):
            placed[-1] = stage
        else:
            placed.append(stage)
    settle_field_order(placed, context)
    for position, stage in enumerate(placed):
        stage.settle(placed[:position], placed[position + 1 :])
    return placed


def _undoes(stage: Stage, sort: Sort) -> bool:
    """Whether the stage sorts its input differently, so that mongod drops the `$sort` before it."""
    own = list(stage.sorts_by)
    return own != sort.order.fields[: len(own)]


def split_query(
    stages: list[Stage], context: Context, hint: Any = None
) -> tuple[Query, list[Stage]]:
    """The query that does the work of the leading stages, and the stages that are left."""
    rest = stages.copy()
    matcher, sort, skip, limit = rest[0].input_filter() if rest else None, None, 0, 0
    meter = None
    if rest and isinstance(match := rest[0], Match):
        matcher = match.filter
        del rest[0]
    if rest and isinstance(sorting := rest[0], Sort):
        sort, meter = sorting.order, sorting.meter
        del rest[0]
    if rest and isinstance(window := rest[0], Slice):
        skip, limit = window.skip, window.limit
        del rest[0]
    query = Query(matcher or compile_filter({}, context), context, sort, skip, limit, hint)
    query.in_pipeline, query.sort_meter = True, meter
    if rest and not skip and not limit:
        query.distinct = rest[0].distinct_path
    return query, rest


def conjuncts(spec: Document) -> Iterator[Document]:
    """Split a filter into its ANDed conditions: `{a: 1, b: 2}` gives `{a: 1}` and `{b: 2}`."""
    for name, operand in spec.items():
        if name == "$and":
            for branch in operand:
                yield from conjuncts(branch)
        else:
            yield {str(name): operand}


def match_all(specs: list[Document], context: Context) -> Match:
    return Match(specs[0] if len(specs) == 1 else {"$and": specs}, context)


def _place_match(placed: list[Stage], match: Match, context: Context) -> None:
    """Move each condition of a `$match` ahead of the stages that do not change what it reads."""
    if not placed:
        placed.append(match)
        return
    if match.searches_text:
        raise MongoError(17313, "$match with $text is only allowed as the first pipeline stage")
    stops: dict[int, list[Document]] = {}
    for condition in conjuncts(match.spec):
        for stop, moved in _stops(condition, placed, context):
            stops.setdefault(stop, []).append(moved)
    changed = list(stops.values()) != [list(conjuncts(match.spec))]
    for stop in sorted(stops, reverse=True):
        if stop < len(placed) and type(placed[stop]) is Match:
            placed[stop] = match_all([*conjuncts(placed[stop].spec), *stops[stop]], context)
        else:
            placed.insert(stop, match_all(stops[stop], context) if changed else match)


def _stops(
    condition: Document, placed: list[Stage], context: Context
) -> Iterator[tuple[int, Document]]:
    """Yield each position to which a `$match` condition moves, with its paths renamed for there.

    One that moves ahead of `$unionWith` or `$redact` also stays behind that stage.
    """
    paths = filter_paths(condition, context)
    stop = len(placed)
    while stop:
        stage = placed[stop - 1]
        if (stage.appends and paths is not None) or (stage.redacts and is_redact_safe(condition)):
            yield stop, condition
        elif type(stage) not in (Match, Sort):
            if paths is None or (names := _names_before(stage, paths, condition)) is None:
                break
            if names:
                condition = renamed(condition, names)
                paths = [names.get(path, path) for path in paths]
        stop -= 1
    yield stop, condition


def _names_before(stage: Stage, paths: list[str], condition: Document) -> dict[str, str] | None:
    """The earlier name of each path that the stage renames; None if it changes one otherwise."""
    if not paths:  # a condition on no field moves as far as one on `_id` would
        return {} if _keeps(stage, ("_id",)) or stage.groups else None
    names = {}
    for path in paths:
        parts = tuple(path.split("."))
        if not _keeps(stage, parts if "$expr" in condition else before_position(path)):
            copies = ((new, old) for new, old in stage.renames if parts[: len(new)] == new)
            if (copy := next(copies, None)) is None:
                return None
            names[path] = ".".join((copy[1], *parts[len(copy[0]) :]))
    # `$group` turns a missing key into null, so `$exists` cannot move ahead of it.
    return None if stage.groups and tests_existence(condition) else names


def _keeps(stage: Stage, path: Path) -> bool:
    if stage.alters is None:
        return any(path[: len(kept)] == kept for kept in stage.kept)
    return not any(path[: len(other)] == other[: len(path)] for other in stage.alters)


def _place_sort(placed: list[Stage], sort: Sort) -> None:
    """Move a `$sort` ahead of `$lookup`s and `$unwind`s that keep its fields. It replaces a `$sort`
    that it then directly follows."""
    paths = [before_position(path) for path, _ in sort.order.fields]
    stop = len(placed)
    while stop and _may_follow_sort(placed[:stop], paths):
        stop -= 1
    if stop and _leaves_sorted(placed[stop - 1], sort):
        return
    placed[stop - 1 if stop and type(placed[stop - 1]) is Sort else stop : stop] = [sort]


def _leaves_sorted(stage: Stage, sort: Sort) -> bool:
    """Whether the stage's results are already in the sort's order."""
    fields = sort.order.fields
    return list(stage.sorts_by[: len(fields)]) == fields and not any(
        overlap(path, ".".join(written)) for path, _ in fields for written in stage.written
    )


def _may_follow_sort(stages: list[Stage], paths: list[Path]) -> bool:
    """Whether mongod would move a `$sort` on `paths` ahead of the last of these stages."""
    moves = (stages[-1].joins or stages[-1].unwinds) and not is_unwound_join(stages[-2:])
    return bool(moves) and all(_keeps(stages[-1], path) for path in paths)


def is_unwound_join(pair: list[Stage]) -> bool:
    """Whether these are a `$lookup` and the `$unwind` of its results, which mongod merges."""
    return len(pair) == 2 and pair[0].joins and pair[1].unwinds in pair[0].written


def _place_slice(placed: list[Stage], window: Slice) -> None:
    stop = len(placed)
    while stop and placed[stop - 1].one_to_one:
        stop -= 1
    # A `$skip` moves ahead of a `$lookup` only if it can join the query.
    if window.skip and after_query(placed[:stop]):
        stop = max((n for n in range(stop, len(placed)) if placed[n].joins), default=stop)
    before = placed[stop - 1] if stop else None
    if type(before) is Slice and (merged := before.then(window)) is not None:
        placed[stop - 1] = merged
    else:
        placed.insert(stop, window)
