"""An expression as `explain` shows it: constants folded and marked, operands in arrays."""

from contextlib import suppress
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions import UNREPEATABLE
from mongoemu.query.expressions.dates.operands import DATE_PARTS
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.tree import Constant
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document

_WITH_NAMED_OPERANDS = """
    $let $map $filter $reduce $switch $zip $sortArray $convert $function $getField $setField
    $unsetField $trim $ltrim $rtrim $replaceOne $replaceAll $regexMatch $regexFind $regexFindAll
    $firstN $lastN $minN $maxN $median $percentile $top $topN $bottom $bottomN $accumulator
    $dateAdd $dateSubtract $dateDiff $dateTrunc $dateToParts $dateFromParts $dateToString
    $dateFromString $hash $hexHash $serializeEJSON $deserializeEJSON
"""
_NOT_EXPRESSIONS = frozenset(
    {"as", "valueAs", "arrayIndexAs", "sortBy", "useLongestLength", "body", "lang", "method", "p"}
)
_CASTS = {
    f"$to{name[0].upper()}{name[1:]}": name
    for name in ("bool", "date", "decimal", "double", "int", "long", "objectId", "string")
}
# The operands that mongod shows first, with their defaults.
_LEADING: dict[str, Document] = {
    "$map": {"input": None, "as": "this"},
    "$filter": {"input": None, "as": "this"},
    "$dateToString": {"date": None},
    **{name: {"n": None} for name in ("$firstN", "$lastN", "$minN", "$maxN")},
}


def serialize(spec: Any, context: Context) -> Any:
    # A part that uses an enclosing `$let`'s variable cannot compile alone.
    with suppress(MongoError):
        if type(folded := parse(spec, context)) is Constant:
            return "$$REMOVE" if folded.value is MISSING else {"$const": folded.value}
    if type(spec) is str:
        return spec.replace("$$CURRENT.", "$")
    if type(spec) is list:
        return [serialize(item, context) for item in spec]
    name, operand = next(iter(spec.items()))
    if name[:1] != "$":
        return {field: serialize(item, context) for field, item in spec.items()}
    return spec if name in ("$meta", *UNREPEATABLE) else _operator(name, operand, context)


def serialize_accumulator(spec: Document, context: Context) -> Document:
    ((name, operand),) = spec.items()
    if name in _WITH_NAMED_OPERANDS.split():
        return _operator(name, operand, context)
    return {"$sum": {"$const": 1}} if name == "$count" else {name: serialize(operand, context)}


def _operator(name: str, operand: Any, context: Context) -> Document:
    operands = operand if type(operand) is list else [operand]
    if name in _CASTS:
        form = {"format": "auto"} if name == "$toString" and context.profile.converts_binary else {}
        name, operand = "$convert", {"input": operands[0], "to": _CASTS[name], **form}
    elif name == "$cond" and type(operand) is dict:
        operands = [operand["if"], operand["then"], operand["else"]]
    elif name in DATE_PARTS:
        is_named = type(operand) is dict and "date" in operand
        return {name: _named(operand if is_named else {"date": operands[0]}, context)}
    if name in _WITH_NAMED_OPERANDS.split() and type(operand) is dict:
        return {name: _named(_LEADING.get(name, {}) | operand, context)}
    return {name: [serialize(each, context) for each in operands]}


def _named(operands: Document, context: Context) -> Document:
    shown: Document = {}
    for name, operand in operands.items():
        if name == "branches":
            shown[name] = [_named(branch, context) for branch in operand]
        elif name == "vars":
            shown[name] = {variable: serialize(item, context) for variable, item in operand.items()}
        else:
            shown[name] = operand if name in _NOT_EXPRESSIONS else serialize(operand, context)
    return shown
