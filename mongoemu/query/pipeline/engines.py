"""Which grouping stages mongod runs in its slot-based engine, whose errors and ties differ."""

from collections.abc import Iterator
from typing import Any

from mongoemu.query.context import SLOT_BASED, Context, Variable
from mongoemu.query.filters.documents import ExprMatch
from mongoemu.query.filters.nodes import Node
from mongoemu.query.paths import has_position
from mongoemu.query.pipeline import compile_stage
from mongoemu.query.stages import find_stage
from mongoemu.query.stages.group import GroupStage
from mongoemu.query.stages.registry import Stage
from mongoemu.query.stages.reshaping import Projection
from mongoemu.query.stages.selection import Match, Slice, Sort

_CLASSIC = frozenset(
    "$accumulator $allElementsTrue $arrayElemAt $avg $binarySize $bitAnd $bitNot $bitOr $bitXor "  # noqa: SIM905
    "$bitsAllClear $bitsAllSet $bitsAnyClear $bitsAnySet $convert $filter $first $firstN $function "
    "$geoIntersects $geoWithin $getField $in $indexOfArray $jsonSchema $last $lastN $log $map $max "
    "$replaceAll "
    "$maxN $median $mergeObjects $min $minN $percentile $reduce $setField $size $slice $split "
    "$stdDevPop $stdDevSamp $strLenCP $strcasecmp $substr $substrBytes $substrCP $sum $text "
    "$toBool $toDate $toDecimal $toDouble $toHashedIndexKey $toInt $toLong $toObjectId $toString "
    "$toUUID $type $unsetField $zip".split()
)
_ONLY_AS_EXPRESSIONS = frozenset({"$in", "$size", "$type"})  # the filters of these names do run
_CLASSIC_ACCUMULATORS = frozenset({"$median", "$percentile", "$accumulator"})
# These give other values there, so they are compiled again.
_TWO_FACED = frozenset({"$isoWeekYear", "$setEquals", "$setIsSubset"})


def push_down(stages: list[Stage], context: Context) -> None:
    """Mark the groups that only the query, simple lookups or other such groups precede."""
    for position, stage in enumerate(stages):
        if not isinstance(stage, GroupStage):
            continue
        accumulators = stage.outputs.values()
        operators = _group_operators(stage)
        if (
            not _CLASSIC.isdisjoint(operators)
            or any(each.name in _CLASSIC_ACCUMULATORS for each in accumulators)
            or not _run_in_slots(stages[:position], context)
        ):
            return
        if not _TWO_FACED.isdisjoint(operators):
            scope = context.scope({SLOT_BASED: Variable()})
            stage = stages[position] = compile_stage(find_stage(stage.name), stage.spec, scope)
            assert isinstance(stage, GroupStage)
        stage.push_down(operators)


def _group_operators(stage: GroupStage) -> list[str]:
    if stage.name == "$bucket":
        key, outputs = stage.spec["groupBy"], stage.spec.get("output", {})
    else:
        key, outputs = stage.spec["_id"], stage.spec
    arguments = [[*spec.values()] for name, spec in outputs.items() if name != "_id"]
    return _operators([key, arguments])


def _operators(spec: Any) -> list[str]:
    """As they are written: the engine is chosen before constants are folded."""
    found: list[str] = []
    pending = [spec]
    while pending:
        item = pending.pop()
        if type(item) is list:
            pending += item
        elif type(item) is dict and "$literal" not in item:
            found += item
            pending += item.values()
    return found


def _run_in_slots(stages: list[Stage], context: Context) -> bool:
    rest = stages[::-1]
    for kind in (Match, Sort, Slice, Projection):
        if rest and type(rest[-1]) is kind and not _fits_the_query(rest.pop(), context):
            return False
    return all(
        isinstance(stage, GroupStage) or (stage.name == "$lookup" and "pipeline" not in stage.spec)
        for stage in rest
    )


def _fits_the_query(stage: Stage, context: Context) -> bool:
    if isinstance(stage, Match):
        by_id = len(stage.spec) == 1 and type(stage.spec.get("_id", {})) not in (dict, list)
        return not (by_id and context.collation is None) and not any(
            map(_is_classic, _nodes(stage.filter.root))
        )
    if isinstance(stage, Sort):
        return not any(has_position(path) for path, _ in stage.order.fields)
    if isinstance(stage, Projection):
        return stage.includes and _CLASSIC.isdisjoint(_operators(stage.spec))
    return True


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from _nodes(child)


def _is_classic(node: Node) -> bool:
    if type(node) is ExprMatch:
        return not _CLASSIC.isdisjoint(_operators(node.spec))
    if node.operator in _CLASSIC and node.operator not in _ONLY_AS_EXPRESSIONS:
        return True
    return has_position(node.path)
