"""Random expressions. Operands mostly have the kind that their operator wants."""

from tests.differential.values import PATHS, PATTERNS, path, value

UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond")
_ZONES = ("UTC", "America/New_York", "Europe/Paris", "Asia/Kolkata", "+05:30", "-08")
_FORMATS = ("%Y-%m-%d", "%H:%M:%S.%L %z", "%G-W%V-%u", "%j %U %w %Z %%", "%d %b %B")
_TYPES = ("double", "string", "objectId", "bool", "date", "int", "long", "decimal", 1, 16)
_UNARY = "$abs $ceil $floor $sqrt $exp $ln $log10 $sin $cos $atan $tanh $degreesToRadians $round"
_DATE_PARTS = (
    "$year $month $dayOfMonth $hour $minute $second $millisecond $dayOfYear $dayOfWeek $week "
    "$isoWeek $isoWeekYear $isoDayOfWeek"
)
_SEARCH = {"input": "string", "regex": ("a", "^.", "(b)|c", *PATTERNS), "options?": ("i", "")}
_ZONE = {"timezone?": _ZONES}
_WEEK = {"unit": UNITS, **_ZONE, "startOfWeek?": ("mon", "Sunday", "FRI")}

# By the kind of the result: operators, and the shape of their operands. In a shape, a string is an
# expression of that kind, a tuple a choice of constants, and a name that ends in ? is optional.
_SIGNATURES = {
    "number": [
        ("$add $subtract $multiply $divide $mod $pow $log $atan2", ["number", "number"]),
        ("$add $multiply $sum $avg $min $max $stdDevPop", ["number", "number", "number"]),
        (_UNARY, "number"),
        ("$round $trunc", ["number", "small"]),
        ("$sum $avg $stdDevPop $stdDevSamp", "array"),
        ("$toInt $toLong $toDouble $toDecimal", "number"),
        ("$toInt $toLong $toDouble $toDecimal $toHashedIndexKey", "any"),
        ("$subtract", ["date", "date"]),
        ("$dateDiff", {"startDate": "date", "endDate": "date", **_WEEK}),
        ("$median", {"input": "array", "method": ("approximate",)}),
    ],
    "small": [
        ("$size", ["array"]),
        ("$strLenCP $strLenBytes $binarySize", "string"),
        ("$bsonSize", "object"),
        ("$cmp", ["any", "any"]),
        ("$strcasecmp $indexOfCP $indexOfBytes", ["string", "string"]),
        ("$indexOfCP $indexOfBytes", ["string", "string", "small", "small"]),
        ("$indexOfArray", ["array", "any"]),
        ("$indexOfArray", ["array", "small", "small"]),
        ("$bitAnd $bitOr $bitXor", ["small", "small"]),
        ("$bitNot", "small"),
        (_DATE_PARTS, "date"),
        (_DATE_PARTS, {"date": "date", **_ZONE}),
    ],
    "string": [
        ("$concat", ["string", "string", "string"]),
        ("$toUpper $toLower", "string"),
        ("$toString $type $toLower", ["any"]),
        ("$toString", "number"),
        ("$substr $substrBytes $substrCP", ["string", "small", "small"]),
        ("$trim $ltrim $rtrim", {"input": "string", "chars?": "string"}),
        ("$replaceOne $replaceAll", {"input": "string", "find": "string", "replacement": "string"}),
        ("$dateToString", {"date": "date", "format?": _FORMATS, **_ZONE, "onNull?": "any"}),
    ],
    "date": [
        ("$add $subtract", ["date", "number"]),
        ("$toDate", ["any"]),
        (
            "$dateAdd $dateSubtract",
            {"startDate": "date", "unit": UNITS, "amount": "small", **_ZONE},
        ),
        ("$dateTrunc", {"date": "date", "binSize?": "small", **_WEEK}),
        ("$dateFromParts", {"year": (1970, 2024), "month?": "small", "hour?": "number", **_ZONE}),
        ("$dateFromParts", {"isoWeekYear": "small", "isoWeek?": "small", "isoDayOfWeek?": "small"}),
        ("$dateFromString", {"dateString": "string", **_ZONE, "onError?": "any", "onNull?": "any"}),
    ],
    "bool": [
        ("$eq $ne $gt $gte $lt $lte", ["any", "any"]),
        ("$eq $ne $gt $gte $lt $lte", ["number", "number"]),
        ("$and $or", ["bool", "any"]),
        ("$not $isArray $isNumber $toBool", ["any"]),
        ("$in", ["any", "array"]),
        ("$setEquals $setIsSubset", ["array", "array"]),
        ("$anyElementTrue $allElementsTrue", ["array"]),
        ("$regexMatch", _SEARCH),
    ],
    "array": [
        ("$concatArrays $setUnion $setIntersection $setDifference", ["array", "array"]),
        ("$reverseArray", ["array"]),
        ("$slice", ["array", "small"]),
        ("$slice", ["array", "small", "small"]),
        ("$range", ["small", (0, 4, -3), "small"]),
        ("$split", ["string", (",", "a", " ")]),
        ("$zip", {"inputs": ["array", "array"], "useLongestLength?": (True, False)}),
        ("$firstN $lastN $minN $maxN", {"input": "array", "n": "small"}),
        ("$sortArray", {"input": "array", "sortBy": (1, -1, {"x": 1}, {"y": -1, "x": 1})}),
        ("$map", {"input": "array", "in": "any with this"}),
        ("$filter", {"input": "array", "cond": "bool with this", "limit?": "small"}),
        ("$percentile", {"input": "array", "p": ([0.5], [0, 0.9, 1]), "method": ("approximate",)}),
    ],
    "objects": [("$objectToArray", "object"), ("$regexFindAll", _SEARCH)],
    "object": [
        ("$mergeObjects", ["object", "object"]),
        ("$mergeObjects $arrayToObject", ["objects"]),
        ("$setField", {"field": ("x", "q", "a.b"), "input": "object", "value": "any"}),
        ("$unsetField", {"field": ("x", "y"), "input": "object"}),
        ("$dateToParts", {"date": "date", **_ZONE, "iso8601?": (True, False)}),
        ("$regexFind", _SEARCH),
    ],
    "any": [
        ("$arrayElemAt", ["array", "small"]),
        ("$first $last $min $max", ["array"]),
        ("$min $max", ["any", "any"]),
        ("$getField", {"field": ("x", "z"), "input": "object"}),
        ("$reduce", {"input": "array", "initialValue": "any", "in": "any with this value"}),
        ("$convert", {"input": "any", "to": _TYPES, "onError?": "any", "onNull?": "any"}),
        ("$toObjectId $tsSecond $tsIncrement", ["any"]),
    ],
}
_UNORDERED = ("$setUnion", "$setIntersection", "$setDifference")


def _branching(kind):
    return [
        ("$cond", ["bool", kind, kind]),
        ("$ifNull", [kind, kind]),
        ("$switch", {"branches": [{"case": "bool", "then": kind}] * 2, "default?": kind}),
        ("$let", {"vars": {"it": "any"}, "in": f"{kind} with it"}),
    ]


def in_order(array):
    return {"$sortArray": {"input": array, "sortBy": 1}}


def expression(dice, kind="any", depth=2, variables=()):
    if dice.chance(0.03) or (kind == "any" and dice.chance(0.6)):
        kind = dice.choice(list(_SIGNATURES))
    if depth <= 0 or dice.chance(0.2):
        return _leaf(dice, kind, variables)
    if kind in ("array", "object") and dice.chance(0.15):
        shape = ["any", "any"] if kind == "array" else {"x": "any", "y?": "any"}
        return _operands(dice, shape, depth, variables)
    names, shape = dice.choice(_branching(kind) if dice.chance(0.12) else _SIGNATURES[kind])
    name = dice.choice(names.split())
    call = {name: _operands(dice, shape, depth, variables)}
    return in_order(call) if name in _UNORDERED else call


def _leaf(dice, kind, variables):
    if variables and dice.chance(0.5):
        return "$$" + dice.choice(variables) + dice.pick("", "", "", ".x")
    if dice.chance(0.02):
        return dice.pick("$$ROOT", "$$REMOVE", "$$CURRENT.o", "$_id", None)
    if dice.chance(0.65):
        return "$" + path(dice, kind if kind in PATHS else None)
    constant = value(dice, kind)
    return {"$literal": constant} if type(constant) in (list, dict) else constant


def _operands(dice, shape, depth, variables):
    if type(shape) is tuple:
        return dice.choice(shape) if dice.chance(0.97) else _leaf(dice, "any", variables)
    if type(shape) is list:
        return [_operands(dice, part, depth, variables) for part in shape]
    if type(shape) is dict:
        return {
            name.rstrip("?"): _operands(dice, part, depth, variables)
            for name, part in shape.items()
            if not name.endswith("?") or dice.chance(0.5)
        }
    kind, _, bound = shape.partition(" with ")
    return expression(dice, kind, depth - dice.randint(1, 2), (*variables, *bound.split()))
