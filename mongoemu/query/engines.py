"""Which grouping stages mongod runs in its slot-based engine, whose errors and ties differ."""

from collections.abc import Sequence
from functools import partial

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

_NOT_NUMERIC = "{op} only supports numeric types"
_NOT_ARRAYS = (7158100, "All operands of {op} must be arrays.")
_DATE_PARTS = (
    *("$year", "$month", "$week", "$dayOfYear", "$dayOfMonth", "$dayOfWeek"),
    *("$hour", "$minute", "$second", "$millisecond", "$isoWeek", "$isoWeekYear", "$isoDayOfWeek"),
)

# By an operator and its classic error code: the slot-based engine's code and message.
_ERRORS: dict[tuple[str, int], tuple[int, str]] = {
    ("$add", 14): (7157723, "only numbers and dates are allowed in an {op} expression"),
    ("$add", 16612): (7157722, "only one date allowed in an {op} expression"),
    ("$multiply", 14): (7157721, "only numbers are allowed in an {op} expression"),
    ("$subtract", 14): (
        7157720,
        "Only numbers and dates are allowed in an {op} expression. "
        "To subtract a number from a date, the date must be the first argument.",
    ),
    ("$divide", 2): (4848401, "can't {op} by zero"),
    ("$divide", 14): (7157719, _NOT_NUMERIC),
    ("$mod", 16610): (4848403, "can't {op} by zero"),
    ("$mod", 16611): (7157718, _NOT_NUMERIC),
    ("$abs", 28765): (7157700, _NOT_NUMERIC),
    ("$ceil", 28765): (7157702, _NOT_NUMERIC),
    ("$floor", 28765): (7157703, _NOT_NUMERIC),
    ("$exp", 28765): (7157704, _NOT_NUMERIC),
    ("$ln", 28765): (7157705, _NOT_NUMERIC),
    ("$ln", 28766): (7157706, "{op}'s argument must be a positive number"),
    ("$log10", 28765): (7157707, _NOT_NUMERIC),
    ("$log10", 28761): (7157708, "{op}'s argument must be a positive number"),
    ("$sqrt", 28765): (7157709, _NOT_NUMERIC),
    ("$sqrt", 28714): (7157710, "{op}'s argument must be greater than or equal to 0"),
    ("$pow", 28762): (5154200, _NOT_NUMERIC),
    ("$pow", 28763): (5154200, _NOT_NUMERIC),
    ("$pow", 28764): (5154201, "{op} cannot raise 0 to a negative exponent"),
    ("$round", 51081): (5155300, _NOT_NUMERIC),
    ("$trunc", 51081): (5155300, _NOT_NUMERIC),
    ("$concat", 16702): (7158201, "{op} supports only strings"),
    ("$toUpper", 16007): (7158200, "{op} input type is not supported"),
    ("$toLower", 16007): (7158200, "{op} input type is not supported"),
    ("$strLenBytes", 34473): (5155800, "{op} requires a string argument"),
    ("$trim", 50699): (5156302, "{op} input expression must be a string"),
    ("$regexMatch", 51104): (5073401, "{op}: input must be of type string"),
    ("$bsonSize", 31393): (7158301, "{op} requires a document input"),
    ("$objectToArray", 40390): (5153215, "{op} requires an object input"),
    ("$arrayToObject", 40386): (5153200, "{op} requires an array input"),
    ("$concatArrays", 28664): (7158000, "{op} only supports arrays"),
    ("$reverseArray", 34435): (7158002, "{op} argument must be an array"),
    ("$anyElementTrue", 17041): (7158300, "{op}'s argument must be an array"),
    ("$setUnion", 17043): _NOT_ARRAYS,
    ("$setIntersection", 17047): _NOT_ARRAYS,
    ("$dateToString", 16006): (4997901, "{op} parameter 'date' must be coercible to date"),
    **{
        (op, 16006): (5157904, f"{op[1:]} parameter 'date' must be coercible to date")
        for op in _DATE_PARTS
    },
    ("$switch", 40066): (
        7158303,
        "{op} could not find a matching branch for an input, and no default was specified.",
    ),
}


def push_down(specs: Sequence[Document], stages: Sequence[Stage]) -> None:
    """Mark the groups that only the query, or other such groups, precede."""
    for spec, stage in zip(specs, stages):
        if isinstance(stage, GroupStage):
            accumulators = stage.outputs.values()
            expressions = [stage.key, *[accumulator.argument for accumulator in accumulators]]
            operators = [node.name for expression in expressions for node in expression.walk()]
            names = [accumulator.name for accumulator in accumulators]
            if _CLASSIC_ACCUMULATORS.intersection(names) or _CLASSIC_OPERATORS & set(operators):
                return
            stage.restate = partial(_restated, operators)
            for accumulator in accumulators:
                accumulator.push_down()
        elif next(iter(spec)) not in _PART_OF_THE_QUERY:
            return


def _restated(operators: list[str], error: MongoError) -> MongoError:
    for op in operators:
        if (op, error.code) in _ERRORS and (op in error.message or "$" not in error.message):
            code, message = _ERRORS[op, error.code]
            return MongoError(code, message.format(op=op))
    return error
