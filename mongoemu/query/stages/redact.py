"""$redact: an expression decides for each object, from the root down, whether it stays.

A batch is processed one nesting level at a time, and only objects that change are copied.
"""

from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from itertools import accumulate, chain, compress, count
from typing import Any

from mongoemu.query.context import METADATA, Context, Variable
from mongoemu.query.expressions import compile_expression
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.metadata import own_fields
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Stage, transformed
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document

_NESTED = frozenset({dict, list})
_VERDICTS = ("keep", "descend", "prune")

Judge = Callable[[list[Document]], list[Any]]


@stage("$redact", in_change_stream=True)
def _redact(spec: Any, context: Context) -> Stage:
    current = Variable()
    verdicts = {verdict.upper(): Variable(verdict, constant=True) for verdict in _VERDICTS}
    within_root = compile_expression(spec, context.scope({"CURRENT": current, **verdicts}))
    reads_root = within_root.paths() or any(node.name == "$meta" for node in within_root.walk())
    alone = None if reads_root else compile_expression(spec, context.scope(verdicts))

    def judge_within(root: Document, objects: list[Document]) -> list[Any]:
        return [within_root.evaluate(root) for current.value in objects]

    def redact_one(root: Document) -> Any:
        result = _changes([own_fields(root)], partial(judge_within, root)).get(0, root)
        if METADATA in root and result is not MISSING:
            return {**result, METADATA: root[METADATA]}
        return result

    def redact(batch: list[Document]) -> list[Document]:
        if alone is None or context.found.carries_metadata:
            return [kept for kept in map(redact_one, batch) if kept is not MISSING]
        changes = _changes(batch, alone.column)
        return [kept for kept in map(changes.get, count(), batch) if kept is not MISSING]

    compiled = Stage(partial(transformed, redact))
    compiled.redacts = True
    return compiled


def _changes(values: list[Any], judge: Judge) -> dict[int, Any]:
    """The redacted form of each value that changes, by index; `MISSING` if it is pruned."""
    kinds = list(map(type, values))
    nested = list(compress(count(), map(_NESTED.__contains__, kinds)))
    objects = [place for place in nested if kinds[place] is dict]
    verdicts = _checked(judge([values[place] for place in objects])) if objects else []
    changes = dict.fromkeys(compress(objects, map("prune".__eq__, verdicts)), MISSING)
    entered = list(compress(objects, map("descend".__eq__, verdicts)))
    arrays = [place for place in nested if kinds[place] is list]
    for places, parts_of in ((entered, dict.values), (arrays, iter)):
        if places:
            inner = _changes_inside([values[place] for place in places], parts_of, judge)
            changes.update({places[number]: value for number, value in inner.items()})
    return changes


def _changes_inside(
    holders: list[Any], parts_of: Callable[[Any], Any], judge: Judge
) -> dict[int, Any]:
    """`_changes` for objects that stay, or for arrays."""
    parts = list(chain.from_iterable(map(parts_of, holders)))
    if not (changes := _changes(parts, judge)):
        return {}
    for place, value in changes.items():
        parts[place] = value
    starts = list(accumulate(map(len, holders), initial=0))
    changed = {bisect_right(starts, place) - 1 for place in changes}
    return {n: _rebuilt(holders[n], parts[starts[n] : starts[n + 1]]) for n in changed}


def _rebuilt(holder: Any, parts: list[Any]) -> Any:
    if type(holder) is list:
        return [part for part in parts if part is not MISSING]
    return {name: part for name, part in zip(holder, parts) if part is not MISSING}


def _checked(verdicts: list[Any]) -> list[Any]:
    if kinds_of(verdicts) != {str} or not set(verdicts).issubset(_VERDICTS):
        wrong = next(each for each in verdicts if type(each) is not str or each not in _VERDICTS)
        raise MongoError(
            17053,
            "$redact's expression should not return anything aside from the variables "
            f"$$KEEP, $$DESCEND, and $$PRUNE, but returned {render_value(wrong)}",
        )
    return verdicts
