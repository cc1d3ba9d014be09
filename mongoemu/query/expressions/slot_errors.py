"""The errors of operators as mongod's slot-based engine reports them."""

import re
from collections.abc import Sequence

from mongoemu.query.expressions.date_operands import NotADate
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError

_OPERATOR = re.compile(r"\$\w+")
_QUOTED = re.compile(r"'(\w+)'")
_ONLY_NUMERIC = "{op} only supports numeric types"
_NUMERIC_ONLY = "{op} supports only numeric types"
_COERCIBLE = "{op} parameter 'date' must be coercible to date"
_POSITIVE = "{op}'s argument must be a positive number"
_PLACE = '{op} requires "place" argument to be an integer between -20 and 100'
_BOTH_KEYS = "$arrayToObject requires an object with keys 'k' and 'v'"
_CONSISTENT = "$arrayToObject requires a consistent input format. Expected an"
_INT32 = "argument cannot be represented as a 32-bit integer"
_DOMAINS = {
    **dict.fromkeys(("$sin", "$cos", "$tan"), "(-inf, inf)"),
    **dict.fromkeys(("$asin", "$acos", "$atanh"), "[-1, 1]"),
    "$acosh": "[1, inf]",
}
_UNARY_CODES = {
    "$abs": 7157700,
    "$ceil": 7157702,
    "$floor": 7157703,
    "$exp": 7157704,
    "$ln": 7157705,
    "$log10": 7157707,
    "$sqrt": 7157709,
}

# An error's key is its classic code or, where operators share that code, the code and the operator.
# In the messages, `quoted` is the first name in quotes in the classic one.
Errors = dict[int | tuple[int, str], tuple[int, str]]

_NUMBERS: Errors = {
    (codes.TypeMismatch, "$add"): (
        7157723,
        "only numbers and dates are allowed in an $add expression",
    ),
    (codes.TypeMismatch, "$subtract"): (
        7157720,
        "Only numbers and dates are allowed in an $subtract expression. To subtract a number "
        "from a date, the date must be the first argument.",
    ),
    (codes.TypeMismatch, "$multiply"): (
        7157721,
        "only numbers are allowed in an $multiply expression",
    ),
    (codes.TypeMismatch, "$divide"): (7157719, _ONLY_NUMERIC),
    (codes.BadValue, "$divide"): (4848401, "can't $divide by zero"),
    **dict.fromkeys((16610, 5733415), (4848403, "can't $mod by zero")),
    16611: (7157718, _ONLY_NUMERIC),
    16612: (7157722, "only one date allowed in an $add expression"),
    **dict.fromkeys((28762, 28763), (5154200, _ONLY_NUMERIC)),
    28764: (5154201, "$pow cannot raise 0 to a negative exponent"),
    28680: (7157701, "can't take $abs of long long min"),
    28714: (7157710, "$sqrt's argument must be greater than or equal to 0"),
    28761: (7157708, _POSITIVE),
    28766: (7157706, _POSITIVE),
    28765: (7157800, _NUMERIC_ONLY),
    **{(28765, op): (code, _ONLY_NUMERIC) for op, code in _UNARY_CODES.items()},
    **{(28765, op): (7157802, _NUMERIC_ONLY) for op in _DOMAINS},
    **{
        (50989, op): (7157803, f"Cannot apply {op}, value must be in {domain}")
        for op, domain in _DOMAINS.items()
    },
    **dict.fromkeys((51044, 51045), (7157801, _NUMERIC_ONLY)),
    51080: (5155302, "Invalid conversion to long during {op}."),
    51081: (5155300, _ONLY_NUMERIC),
    **dict.fromkeys((51082, 51083), (5155301, _PLACE)),
    **{(code, op): (5155301, _PLACE) for code in (16004, 31109) for op in ("$round", "$trunc")},
}

_SETTING_FAULTS = {
    40517: "'timezone' must be a string",
    40485: "'timezone' must be a valid timezone",
    5439013: "'unit' must be a string",
    codes.FailedToParse: "'unit' must be a valid time unit",
    5439015: "'startOfWeek' must be a string",
    5439016: "'startOfWeek' must be a valid day of the week",
}
_SETTING_CODES = {  # in the order of the faults
    "$dateDiff": (7157919, 7157920, 7157923, 7157924, 7157925, 7157926),
    "$dateTrunc": (7157930, 7157931, 7157935, 7157936, 7157943, 7157944),
    "$dateToString": (4997907, 4997908),
    "$dateFromString": (4997807, 4997808),
}
_ADDITION_SETTINGS = {
    40517: (7157902, "{op} expects timezone argument of type string"),
    40485: (7157903, "{op} expects a valid timezone"),
    5439013: (7157905, "{op} expects unit argument of type string"),
    codes.FailedToParse: (7157906, "{op} expects a valid time unit"),
}
_DATES: Errors = {
    (16006, "$dateToString"): (4997901, _COERCIBLE),
    (16006, "$dateToParts"): (7157915, "$dateToParts date must have the format of a date"),
    16006: (5157904, "{name} parameter 'date' must be coercible to date"),
    40533: (5157902, "{op} parameter 'timezone' must be a string"),
    5166403: (7157904, "{op} must have startDate argument convertable to date"),
    **dict.fromkeys((5166405, 6045000), (7157907, "invalid {op} 'amount' argument value")),
    5439012: (7157932, _COERCIBLE),
    (5166307, "startDate"): (7157921, "$dateDiff parameter 'startDate' must be coercible to date"),
    (5166307, "endDate"): (7157922, "$dateDiff parameter 'endDate' must be coercible to date"),
    **dict.fromkeys(
        (5439017, 5439018),
        (7157940, "{op} parameter 'binSize' must be coercible to a positive 64-bit integer"),
    ),
    **{
        (classic, op): (code, f"{op} parameter {fault}")
        for op, numbers in _SETTING_CODES.items()
        for code, (classic, fault) in zip(numbers, _SETTING_FAULTS.items())
    },
    **{
        (classic, op): error
        for op in ("$dateAdd", "$dateSubtract")
        for classic, error in _ADDITION_SETTINGS.items()
    },
    18533: (4997903, "{op} parameter 'format' must be a string"),
    (18536, "$dateToString"): (4997904, "{op} parameter 'format' must be a valid format"),
    40684: (4997803, "{op} requires that 'format' be a string"),
    40515: (7157917, "'{quoted}' must evaluate to an integer"),
    **dict.fromkeys(
        (40523, 31095), (7157916, "'{quoted}' must evaluate to an integer in the range 1 to 9999")
    ),
    31034: (7157916, "'{quoted}' must evaluate to a value in the range [-32768, 32767]"),
    (40517, "$dateFromParts"): (7157918, "'timezone' must evaluate to a string"),
    (40517, "$dateToParts"): (7157912, "{op} timezone must be a string"),
    (40485, "$dateToParts"): (7157913, "{op} timezone must be a valid timezone"),
    40521: (7157914, "$dateToParts iso8601 must be a boolean"),
    5687301: (7157900, "{op} expects argument of type timestamp"),
    5687302: (7157901, "{op} expects argument of type timestamp"),
}

_STRINGS: Errors = {
    16702: (7158201, "$concat supports only strings"),
    34473: (5155800, "$strLenBytes requires a string argument"),
    **{
        (16007, op): (7158200, "{op} input type is not supported")
        for op in ("$toUpper", "$toLower")
    },
    **dict.fromkeys((40091, 40093), (7158007, "{op} string must resolve to a string or null")),
    **dict.fromkeys((40092, 40094), (7158009, "{op} substring must resolve to a string")),
    50699: (5156302, "{op} input expression must be a string"),
    50700: (5156303, "{op} chars expression must be a string if provided"),
    **{
        (code, "$replaceOne"): (7158302, "{op} requires that '{quoted}' be a string")
        for code in (51744, 51745, 51746)
    },
    51104: (5073401, "{op}: input must be of type string"),
    51105: (5073403, "{op}: error occurred while executing the regular expression"),
    51106: (5126603, "{op}: regex flags must have either string or null type"),
    51107: (
        5126605,
        "{op}: regex options cannot be specified in both BSON RegEx and 'options' field",
    ),
}

_CONTAINERS: Errors = {
    17041: (7158300, "$anyElementTrue's argument must be an array"),
    17044: (7158100, "All operands of $setEquals must be arrays."),
    **dict.fromkeys(
        (17042, 17043, 17046, 17047, 17048, 17049, 17310),
        (7158100, "All operands of {op} must be arrays."),
    ),
    28664: (7158000, "$concatArrays only supports arrays"),
    31393: (7158301, "$bsonSize requires a document input"),
    34435: (7158002, "$reverseArray argument must be an array"),
    34443: (7157711, "$range only supports numeric types for start"),
    34444: (7157714, f"$range start {_INT32}"),
    34445: (7157712, "$range only supports numeric types for end"),
    34446: (7157715, f"$range end {_INT32}"),
    34447: (7157713, "$range only supports numeric types for step"),
    34448: (7157716, f"$range step {_INT32}"),
    34449: (7157717, "$range requires a non-zero step value"),
    2942504: (7158001, "$sortArray input argument must be an array"),
    40386: (5153200, "$arrayToObject requires an array input"),
    40390: (5153215, "$objectToArray requires an object input"),
    40391: (5153208, f"{_CONSISTENT} object"),
    40392: (5153210, "{op} requires an object keys of 'k' and 'v'. Found incorrect number of keys"),
    40393: (5153212, f"{_BOTH_KEYS}."),
    40394: (5153213, f"{_BOTH_KEYS}, where the value of 'k' must be of type string"),
    40395: (
        5153204,
        "{op} requires an array of key-value pairs, where the key must be of type string",
    ),
    40396: (5153202, f"{_CONSISTENT} array"),
    40397: (5153205, "$arrayToObject requires an array of size 2 arrays"),
    40398: (5153201, "Input to $arrayToObject should be either an array or object"),
    40066: (
        7158303,
        "$switch could not find a matching branch for an input, and no default was specified.",
    ),
}
_ERRORS = _NUMBERS | _DATES | _STRINGS | _CONTAINERS

# Where one classic code stands for several faults, words of its message tell them apart.
_BY_WORDS = (
    (
        (40392,),
        r"keys:(?![01]$)",
        5153211,
        "requires an object keys of 'k' and 'v'. Found incorrect number of keys",
    ),
    ((40092, 40094), r"found: (null|missing)", 7158008, "substring must resolve to a string"),
    ((40096,), "starting", 7158003, "start index must resolve to a number"),
    ((40097,), "starting", 7158004, "start index must be positive"),
    ((40096,), "ending", 7158005, "end index must resolve to a number"),
    ((40097,), "ending", 7158006, "end index must be positive"),
)


def slot_error(error: MongoError, operators: Sequence[str]) -> MongoError:
    """The same error, if the two engines agree on it or the other's is not known.

    Where its message names no operator, it comes from the first of `operators` that has it.
    """
    if isinstance(error, NotADate):
        op = error.operator
    elif named := _OPERATOR.search(error.message):
        op = named[0].removesuffix("requires")  # some messages lack the space
    else:
        op = next((each for each in operators if (error.code, each) in _ERRORS), "")
    for classic, words, code, fault in _BY_WORDS:
        if error.code in classic and re.search(words, error.message):
            return MongoError(code, f"{op} {fault}")
    quoted = next(iter(_QUOTED.findall(error.message)), "")
    for key in ((error.code, op), (error.code, quoted), error.code):
        if key in _ERRORS:
            code, message = _ERRORS[key]
            return MongoError(code, message.format(op=op, name=op[1:], quoted=quoted))
    return error
