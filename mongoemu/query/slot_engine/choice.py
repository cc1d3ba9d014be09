"""Finds the leading stages that mongod would run in its slot-based engine."""

from typing import Any

from bson import Regex

from mongoemu.query.context import Context
from mongoemu.query.expressions import Constant, Expression
from mongoemu.query.expressions.tree import Call
from mongoemu.query.filters.documents import ExprMatch
from mongoemu.query.filters.nodes import Matcher
from mongoemu.query.paths import has_position
from mongoemu.query.pipeline import Pipeline
from mongoemu.query.pipeline.dependencies import fetched_paths
from mongoemu.query.pipeline.optimizer import conjuncts, is_unwound_join
from mongoemu.query.pipeline.projection import Projection
from mongoemu.query.pipeline.selection import Match, Sort, after_query
from mongoemu.query.pipeline.stage import Stage
from mongoemu.query.slot_engine.groups import move_group
from mongoemu.query.stages.grouping.group import GroupStage

_CLASSIC = frozenset(
    "$accumulator $allElementsTrue $arrayElemAt $avg $binarySize $bitAnd $bitNot $bitOr $bitXor "  # noqa: SIM905
    "$bitsAllClear $bitsAllSet $bitsAnyClear $bitsAnySet $convert $filter $first $firstN $function "
    "$geoIntersects $geoWithin $getField $in $indexOfArray $jsonSchema $last $lastN $log $map $max "
    "$rand $replaceAll $sampleRate "
    "$maxN $median $mergeObjects $min $minN $percentile $reduce $setField $size $slice $split "
    "$stdDevPop $stdDevSamp $strLenCP $strcasecmp $substr $substrBytes $substrCP $sum $text "
    "$toBool $toDate $toDecimal $toDouble $toHashedIndexKey $toInt $toLong $toObjectId $toString "
    "$toUUID $type $unsetField $zip".split()
)
# As filter operators, these can be pushed down.
_ONLY_AS_EXPRESSIONS = frozenset({"$in", "$size", "$type"})
_CLASSIC_ACCUMULATORS = frozenset({"$median", "$percentile", "$accumulator"})
_NO_IDS = (type(None), list, Regex)


def push_down(pipeline: Pipeline) -> Pipeline:
    """Move the query's stages to that engine, with the `$group`s and `$lookup`s that follow."""
    stages, context = pipeline.stages, pipeline.context
    if not context.profile.slot_engine:
        return pipeline
    rest = after_query(stages)
    start = end = len(stages) - len(rest) + (bool(rest) and type(rest[0]) is Projection)
    while end < len(stages) and _runs_in_slots(stages[end : end + 2], context):
        end += 1
        if _is_count(stages[end - 1]):  # it ends in a `$project`, which is classic
            break
    if end == start or not all(map(_fits_the_query, stages[:start])) or _is_by_id(stages, context):
        return pipeline
    if start and isinstance(projection := stages[start - 1], Projection):
        if projection.excludes and fetched_paths(stages[start:]) is not None:
            return pipeline  # the query projects what is needed, and the exclusion stays a stage
        narrows = projection.includes and context.profile.slot_skips_unread_fields
        if narrows and stages[start].replaces:
            projection.narrow(stages[start].needs())
    for stage in stages[:end]:
        _move(stage, context)
    pipeline.pushed_down = end - start
    return pipeline


def may_choose_engine(match: Match) -> bool:
    """Whether `push_down` could treat a pipeline behind this filter unlike one behind `{}`."""
    return not _fits_the_query(match) or [*map(list, conjuncts(match.spec))] == [["_id"]]


def _is_count(stage: Stage) -> bool:
    return stage.counts and not stage.groups


def _move(stage: Stage, context: Context) -> None:
    if isinstance(stage, GroupStage):
        move_group(stage, context)
    elif stage.plain_join:
        from mongoemu.query.slot_engine.lookups import SlotLookup

        stage.__class__ = SlotLookup
    for expression in _expressions(stage):
        _move_expression(expression)


def _expressions(stage: Stage) -> list[Expression]:
    if isinstance(stage, Match):
        return [node.expression for node in stage.nodes() if type(node) is ExprMatch]
    return stage.expressions() if isinstance(stage, Projection | GroupStage) else []


def _move_expression(expression: Expression) -> None:
    if isinstance(expression, Call) and expression.source is not None:
        from mongoemu.query.slot_engine.expressions import move_to_slots

        move_to_slots(expression, any(map(_differs_on_success, expression.walk())))
    else:  # not parsed from BSON: a stage built it around parsed operands
        for operand in expression.operands:
            _move_expression(operand)


def _differs_on_success(node: Expression) -> bool:
    """Whether the two engines can differ on this operator even where the classic one succeeds."""
    if node.name.startswith("$regex"):
        return any(type(operand) is not Constant for operand in node.operands[1:])
    return node.name in ("$dateFromParts", "$isoWeekYear", "$setEquals", "$setIsSubset")


def _runs_in_slots(stages: list[Stage], context: Context) -> bool:
    """Whether mongod would run `stages[0]` in its slot-based engine, given the stage after it."""
    stage = stages[0]
    if stage.plain_join:
        return (
            not any(has_position(stage.spec[name]) for name in ("localField", "foreignField"))
            and not is_unwound_join(stages)
            and context.environment.view(stage.reads[0]) is None
            and not _has_only_other_collations(stage, context)
        )
    if not isinstance(stage, GroupStage):
        return _is_count(stage)
    if any(each.name in _CLASSIC_ACCUMULATORS for each in stage.outputs.values()):
        return False
    operands = [
        spec if name == "_id" else [*spec.values()] for name, spec in stage.group_spec.items()
    ]
    return not (_has_classic_operator(operands) or any(map(_folds_to_classic, stage.expressions())))


def _has_only_other_collations(lookup: Stage, context: Context) -> bool:
    """Whether the foreign field has indexes, but none of the query's collation.

    mongod then keeps to the classic engine, which can still use them for numbers.
    """
    table = context.environment.table(lookup.reads[0])
    specs = [index.spec for index in table.collection.indexes] if table is not None else []
    field = lookup.spec["foreignField"]
    collations = [spec.get("collation") for spec in specs if next(iter(spec["key"])) == field]
    return bool(collations) and (context.collation and context.collation.spec) not in collations


def _folds_to_classic(expression: Expression) -> bool:
    """Whether folding leaves an `$and` or `$or` with one operand, which only classic runs."""
    return any(
        len(node.operands) > 1 == sum(type(operand) is not Constant for operand in node.operands)
        for node in expression.walk()
        if node.name in ("$and", "$or")
    )


def _has_classic_operator(spec: Any) -> bool:
    """Looks at the specification as written, since mongod picks the engine before folding."""
    if type(spec) is dict and "$literal" not in spec:
        return not _CLASSIC.isdisjoint(spec) or any(map(_has_classic_operator, spec.values()))
    return type(spec) is list and any(map(_has_classic_operator, spec))


def _fits_the_query(stage: Stage) -> bool:
    if isinstance(stage, Match):
        return not any(map(_is_classic, stage.nodes()))
    if isinstance(stage, Sort):
        return not any(has_position(path) for path, _ in stage.order.fields)
    if isinstance(stage, Projection):
        return stage.projects and not _has_classic_operator(stage.spec)
    return True


def _is_classic(node: Matcher) -> bool:
    if type(node) is ExprMatch:
        return _has_classic_operator(node.spec)
    if node.operator in _CLASSIC and node.operator not in _ONLY_AS_EXPRESSIONS:
        return True
    return has_position(node.path)


def _is_by_id(stages: list[Stage], context: Context) -> bool:
    """Whether mongod answers the query by its `_id` fast path, which uses the classic engine."""
    spec = stages[0].spec if type(stages[0]) is Match else {}
    conditions = list(conjuncts(spec))
    if len(conditions) != 1 or "_id" not in conditions[0]:
        return False
    value = conditions[0]["_id"]
    operators = [name for name in value if name[:1] == "$"] if type(value) is dict else []
    if not operators and "_id" in spec and context.collation is None:
        return type(value) not in _NO_IDS
    if operators == ["$in"] and len(value["$in"]) == 1:
        value = value["$in"][0]
    elif operators == ["$eq"]:
        value = value["$eq"]
    unprojected = context.profile.plans_id_operators_by_id or not fetched_paths(stages[1:])
    return unprojected and type(value) not in (dict, *_NO_IDS)
