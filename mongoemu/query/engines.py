"""Which grouping stages mongod runs in its slot-based engine, whose errors and ties differ."""

from collections.abc import Sequence

from mongoemu.query.stages.group import GroupStage
from mongoemu.query.stages.registry import Stage
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import Document

_PART_OF_THE_QUERY = frozenset({"$match", "$sort", "$skip", "$limit", "$project", "$lookup"})
_CLASSIC_ACCUMULATORS = frozenset({"$median", "$percentile", "$accumulator"})
_CLASSIC_OPERATORS = frozenset(
    "$allElementsTrue $arrayElemAt $avg $binarySize $bitAnd $bitNot $bitOr $bitXor $convert "  # noqa: SIM905
    "$filter $first $firstN $function $getField $in $indexOfArray $last $lastN $log $map $max "
    "$maxN $median $mergeObjects $min $minN $percentile $reduce $setField $size $slice $split "
    "$stdDevPop $stdDevSamp $strLenCP $strcasecmp $substr $substrBytes $substrCP $sum $toBool "
    "$toDate $toDecimal $toDouble $toHashedIndexKey $toInt $toLong $toObjectId $toString $toUUID "
    "$type $unsetField $zip".split()
)

# By the classic code. Those of the numeric and date operators are in `expressions.slot_errors`.
_ERRORS = {
    16702: (7158201, "$concat supports only strings"),
    17041: (7158300, "$anyElementTrue's argument must be an array"),
    17043: (7158100, "All operands of $setUnion must be arrays."),
    17044: (7158100, "All operands of $setEquals must be arrays."),
    17047: (7158100, "All operands of $setIntersection must be arrays."),
    28664: (7158000, "$concatArrays only supports arrays"),
    31393: (7158301, "$bsonSize requires a document input"),
    34435: (7158002, "$reverseArray argument must be an array"),
    34443: (7157711, "$range only supports numeric types for start"),
    34445: (7157712, "$range only supports numeric types for end"),
    34473: (5155800, "$strLenBytes requires a string argument"),
    40066: (
        7158303,
        "$switch could not find a matching branch for an input, and no default was specified.",
    ),
    40386: (5153200, "$arrayToObject requires an array input"),
    40390: (5153215, "$objectToArray requires an object input"),
}


def push_down(specs: Sequence[Document], stages: Sequence[Stage]) -> None:
    """Mark the groups that only the query, or other such groups, precede."""
    for spec, stage in zip(specs, stages):
        if isinstance(stage, GroupStage):
            accumulators = stage.outputs.values()
            expressions = [stage.key, *[accumulator.argument for accumulator in accumulators]]
            operators = {node.name for expression in expressions for node in expression.walk()}
            names = {accumulator.name for accumulator in accumulators}
            if names & _CLASSIC_ACCUMULATORS or operators & _CLASSIC_OPERATORS:
                return
            stage.restate = _restated
            for accumulator in accumulators:
                accumulator.push_down()
        elif next(iter(spec)) not in _PART_OF_THE_QUERY:
            return


def _restated(error: MongoError) -> MongoError:
    from mongoemu.query.expressions.slot_errors import slot_error

    return MongoError(*_ERRORS[error.code]) if error.code in _ERRORS else slot_error(error)
