"""The errors of numeric and date operators as mongod's slot-based engine reports them."""

import re

from mongoemu.query.expressions.date_operands import NotADate
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError

_OPERATOR = re.compile(r"\$\w+")
_ONLY_NUMERIC = "{op} only supports numeric types"
_NUMERIC_ONLY = "{op} supports only numeric types"
_COERCIBLE = "{op} parameter 'date' must be coercible to date"
_POSITIVE = "{op}'s argument must be a positive number"
_PLACE = '{op} requires "place" argument to be an integer between -20 and 100'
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

# By the classic code and, where operators share that code, the operator.
_ERRORS: dict[int | tuple[int, str], tuple[int, str]] = {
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
    (16006, "$dateToString"): (4997901, _COERCIBLE),
    (16006, "$dateToParts"): (7157915, "$dateToParts date must have the format of a date"),
    16006: (5157904, "{name} parameter 'date' must be coercible to date"),
    5166403: (7157904, "{op} must have startDate argument convertable to date"),
    **dict.fromkeys((5166405, 6045000), (7157907, "invalid {op} 'amount' argument value")),
    5439012: (7157932, _COERCIBLE),
}
_DATE_DIFF_CODES = {"startDate": 7157921, "endDate": 7157922}


def slot_error(error: MongoError) -> MongoError:
    """The same error, if the two engines agree on it or the other's is not known."""
    if isinstance(error, NotADate):
        op = error.operator
    elif named := _OPERATOR.search(error.message):
        op = named[0]
    else:
        return error
    if error.code == 5166307:
        operand = error.message.split("'")[1]
        message = f"$dateDiff parameter '{operand}' must be coercible to date"
        return MongoError(_DATE_DIFF_CODES[operand], message)
    known = _ERRORS.get((error.code, op)) or _ERRORS.get(error.code)
    return MongoError(known[0], known[1].format(op=op, name=op[1:])) if known else error
