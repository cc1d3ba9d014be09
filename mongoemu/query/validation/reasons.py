"""What a validation error says about one operator on one path."""

from itertools import takewhile
from typing import Any

from mongoemu.query.filters.comparisons import RELATIONS
from mongoemu.query.filters.elements import BIT_TESTS
from mongoemu.query.paths import reach
from mongoemu_storage.values.types import MISSING, Document, is_true, type_name

_MOST_VALUES = 10
_NUMBERS = ("decimal", "double", "int", "long")
_NEGATIONS = {"$ne": "$eq", "$nin": "$in"}
_GEO_OPERATORS = ("$geoWithin", "$within", "$geoIntersects")
_WHOLE_ARRAY_OPERATORS = ("$all", "$elemMatch", "$size")

# The reason when the operator fails, and when it matches but should not.
_REASONS = {
    **dict.fromkeys(RELATIONS, ("comparison failed", "comparison succeeded")),
    "$in": ("no matching value found in array", "matching value found in array"),
    "$regex": ("regular expression did not match", "regular expression did match"),
    "$exists": ("path does not exist", "path does exist"),
    "$type": ("type did not match", "type did match"),
    "$mod": (
        "$mod did not evaluate to expected remainder",
        "$mod did evaluate to expected remainder",
    ),
    **dict.fromkeys(
        BIT_TESTS, ("bitwise operator failed to match", "bitwise operator matched successfully")
    ),
    "$all": (
        "array did not contain all specified values",
        "array did contain all specified values",
    ),
    "$elemMatch": (
        "array did not satisfy the child predicate",
        "array did satisfy the child predicate",
    ),
    **dict.fromkeys(
        ("$geoWithin", "$within"),
        (
            "none of the considered geometries were contained within the expression’s geometry",
            "at least one of considered geometries was contained within the expression’s geometry",
        ),
    ),
    "$geoIntersects": (
        "none of the considered geometries intersected the expression’s geometry",
        "at least one of considered geometries intersected the expression’s geometry",
    ),
    "$size": ("array length was not equal to given size", "array length was equal to given size"),
}
_EXPECTED_TYPES = {
    "$regex": ("regex", "string", "symbol"),
    "$mod": _NUMBERS,
    **dict.fromkeys(BIT_TESTS, ("binData", *_NUMBERS)),
    "$elemMatch": ("array",),
    "$size": ("array",),
}


def explain_path_operator(
    document: Document, path: str, operator: str, operand: Any, inverted: bool
) -> Document:
    if operator in _NEGATIONS:
        operator, inverted = _NEGATIONS[operator], not inverted
    if operator == "$exists":
        return {"reason": _REASONS[operator][inverted == is_true(operand)]}
    if operator == "$all" and not operand:
        return {"reason": "expression always evaluates to false"}
    values = _considered_values(document, path, operator not in _WHOLE_ARRAY_OPERATORS)
    if values is None:
        return {"reason": "field was missing"}
    shown = values[:_MOST_VALUES]
    types = sorted(set(map(type_name, shown)))
    considered_types = _one_or_many("consideredType", types) if types else {}
    details: Document = {"reason": _REASONS[operator][inverted]}
    expected = _EXPECTED_TYPES.get(operator)
    if expected and set(types).isdisjoint(expected):
        details = {"reason": "type did not match", **considered_types}
        details |= _one_or_many("expectedType", expected)
    if operator in _GEO_OPERATORS and not _has_geometry(document, path):
        details = {"reason": "could not find a valid geometry at the given path"}
    details |= _one_or_many("consideredValue", shown)
    if len(values) > len(shown):
        details["consideredValuesTruncated"] = True
    return details | considered_types if operator == "$type" else details


def _considered_values(document: Document, path: str, expand: bool) -> list[Any] | None:
    """The error's `consideredValues`: the path's values up to the first missing one, or None."""
    parts = tuple(path.split("."))
    if next(reach(document, parts, expand=False), (MISSING,))[0] is MISSING:
        return None
    reached = (value for value, _ in reach(document, parts, expand, whole=not expand))
    return list(takewhile(lambda value: value is not MISSING, reached))


def _has_geometry(document: Document, path: str) -> bool:
    from mongoemu.query.geo.geojson import stored_location

    reached = reach(document, tuple(path.split(".")), expand=True)
    return any(stored_location(value) is not None for value, _ in reached)


def _one_or_many(name: str, values: Any) -> Document:
    return {name: values[0]} if len(values) == 1 else {f"{name}s": list(values)}
