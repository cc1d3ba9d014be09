"""The errors of operators as mongod's slot-based engine reports them."""

from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

_ONLY_NUMERIC = "{op} only supports numeric types"
_NUMERIC_ONLY = "{op} supports only numeric types"
_POSITIVE = "{op}'s argument must be a positive number"
_PLACE = '{op} requires "place" argument to be an integer between -20 and 100'
_BOTH_KEYS = "$arrayToObject requires an object with keys 'k' and 'v'"
_CONSISTENT = "$arrayToObject requires a consistent input format. Expected an"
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
Errors = dict[int | tuple[int, str], tuple[int, str]]

_NUMBERS: Errors = {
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

_DATES: Errors = {
    **dict.fromkeys((5166405, 6045000), (7157907, "invalid {op} 'amount' argument value")),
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
    50699: (5156302, "{op} input expression must be a string"),
    50700: (5156303, "{op} chars expression must be a string if provided"),
    51105: (5073403, "{op}: error occurred while executing the regular expression"),
    51107: (
        5126605,
        "{op}: regex options cannot be specified in both BSON RegEx and 'options' field",
    ),
}

_CONTAINERS: Errors = {
    17041: (7158300, "$anyElementTrue's argument must be an array"),
    **dict.fromkeys(
        (17042, 17043, 17044, 17046, 17047, 17048, 17049, 17310),
        (7158100, "All operands of {op} must be arrays."),
    ),
    28664: (7158000, "$concatArrays only supports arrays"),
    31393: (7158301, "$bsonSize requires a document input"),
    34435: (7158002, "$reverseArray argument must be an array"),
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


def slot_error(error: MongoError, op: str) -> MongoError:
    """The slot-based engine's version of a classic error; the same error if none is known."""
    if error.code == 51108:
        return MongoError(51108, error.message.removeprefix(op))
    if error.code == 51111:
        return MongoError(5073402, error.message.replace(f" in {op}", "", 1))
    found = _ERRORS.get((error.code, op)) or _ERRORS.get(error.code)
    if found is None:
        return error
    code, message = found
    too_many_keys = error.code == 40392 and not error.message.endswith((":0", ":1"))
    return MongoError(5153211 if too_many_keys else code, message.format(op=op))
