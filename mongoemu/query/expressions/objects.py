"""Operators that build objects, take them apart, or reach fields that a path cannot name."""

from collections.abc import Iterable
from operator import or_
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import natively
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.parser import parse_literal
from mongoemu.query.expressions.registry import (
    PARAMETERS,
    Arguments,
    Wording,
    call,
    call_lazily,
    operator,
    parse_operands,
    special,
)
from mongoemu.query.expressions.tree import Call, Constant, Expression
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document, is_nullish, type_name


@special("$mergeObjects")
def merge_objects(spec: Any, context: Context) -> Expression:
    operands = parse_operands("$mergeObjects", spec, context)
    if len(operands) == 1:
        return call(
            "$mergeObjects", lambda one: _merge(one if type(one) is list else [one]), operands
        )
    pairs = natively(or_, dict) if len(operands) == 2 else None
    return call_lazily("$mergeObjects", _merge, operands, pairs) if operands else Constant({})


def _merge(values: Iterable[Any]) -> Document:
    merged: Document = {}
    for value in values:
        if type(value) is dict:
            merged |= value
        elif not is_nullish(value):
            raise MongoError(
                40400,
                f"$mergeObjects requires object inputs, but input {render_value(value)} "
                f"is of type {type_name(value)}",
            )
    return merged


@operator("$objectToArray", null=True)
def object_to_array(document: Any) -> list[Document]:
    if type(document) is not dict:
        message = f"$objectToArray requires a document input, found: {type_name(document)}"
        raise MongoError(40390, message)
    return [{"k": str(name), "v": value} for name, value in document.items()]


@operator("$arrayToObject", null=True)
def array_to_object(array: Any) -> Document:
    if type(array) is not list:
        raise MongoError(
            40386, f"$arrayToObject requires an array input, found: {type_name(array)}"
        )
    if not array or type(array[0]) is list:
        return dict(map(_field_from_pair, array))
    if type(array[0]) is dict:
        return dict(map(_field_from_object, array))
    message = f"Unrecognised input type format for $arrayToObject: {type_name(array[0])}"
    raise MongoError(40398, message)


def _inconsistent(code: int, detected: str, item: Any) -> MongoError:
    return MongoError(
        code,
        "$arrayToObject requires a consistent input format. Elements must"
        f"all be arrays or all be objects. {detected} was detected, now found: {type_name(item)}",
    )


def _field_from_pair(pair: Any) -> tuple[str, Any]:
    if type(pair) is not list:
        raise _inconsistent(40396, "Array", pair)
    if len(pair) != 2:
        message = (
            f"$arrayToObject requires an array of size 2 arrays,found array of size: {len(pair)}"
        )
        raise MongoError(40397, message)
    name, value = pair
    if type(name) is not str:
        raise MongoError(
            40395,
            "$arrayToObject requires an array of key-value pairs, where the key must be of type "
            f"string. Found key type: {type_name(name)}",
        )
    return _checked_key(name, 4940400), value


def _field_from_object(item: Any) -> tuple[str, Any]:
    if type(item) is not dict:
        raise _inconsistent(40391, "Object", item)
    if len(item) != 2:
        raise MongoError(
            40392,
            "$arrayToObject requires an object keys of 'k' and 'v'. "
            f"Found incorrect number of keys:{len(item)}",
        )
    if "k" not in item or "v" not in item:
        raise MongoError(
            40393,
            "$arrayToObject requires an object with keys 'k' and 'v'. "
            f"Missing either or both keys from: {render_value(item)}",
        )
    if type(item["k"]) is not str:
        raise MongoError(
            40394,
            "$arrayToObject requires an object with keys 'k' and 'v', where the value of 'k' must "
            f"be of type string. Found type: {type_name(item['k'])}",
        )
    return _checked_key(item["k"], 4940401), item["v"]


def _checked_key(name: str, code: int) -> str:
    if "\0" in name:
        raise MongoError(code, "Key field cannot contain an embedded null byte")
    return name


_GET_FIELD = Arguments({"field": 3041702, "input": 3041703}, unknown=3041701)


@special("$getField", optimized=False)
def get_field(spec: Any, context: Context) -> Expression:
    if type(spec) is not dict or next(iter(spec), "").startswith("$"):
        spec = {"field": spec, "input": "$$CURRENT"}
    operands = _GET_FIELD.parse("$getField", spec, context)
    if not context.profile.computed_field_names:
        _field_name(spec["field"], context, "$getField", (5654600, 5654601, 5654602))
    return call("$getField", _field_of, operands, fold=False, required=1)


def _field_of(name: Any, document: Any = MISSING) -> Any:
    if type(name) is not str:
        message = (
            f"$getField requires 'field' to evaluate to type String, but got {type_name(name)}"
        )
        raise MongoError(3041704, message)
    if type(document) is dict:
        return document.get(name, MISSING)
    return None if document is not MISSING and is_nullish(document) else MISSING


_SET_FIELD = Arguments(
    {"field": 4161102, "value": 4161103, "input": 4161109},
    4161100,
    4161101,
    Wording(not_object=PARAMETERS.not_object),
)
_UNSET_FIELD = _SET_FIELD._replace(names={"field": 4161102, "input": 4161109})


@special("$setField", optimized=False)
def set_field(spec: Any, context: Context) -> Expression:
    _, value, source = _SET_FIELD.parse("$setField", spec, context)
    return _WithField(_field_name(spec["field"], context), value, source)


@special("$unsetField", optimized=False)
def unset_field(spec: Any, context: Context) -> Expression:
    _, source = _UNSET_FIELD.parse("$unsetField", spec, context)
    return _WithField(_field_name(spec["field"], context), Constant(MISSING), source)


def _field_name(
    spec: Any,
    context: Context,
    op: str = "$setField",
    codes: tuple[int, int, int] = (4161108, 4161106, 4161107),
) -> str:
    is_path, not_constant, not_string = codes
    if type(spec) is str and spec.startswith("$"):
        path = spec[1:] if spec.startswith("$$") else f"$CURRENT.{spec[1:]}"
        raise MongoError(
            is_path,
            f"'{path}' is a field path reference which is not allowed in this context. "
            f"Did you mean {{$literal: '{path}'}}?",
        )
    field = parse_literal(spec, context)
    if field is None or (spec == {} and not context.profile.empty_object_is_literal):
        raise MongoError(
            not_constant,
            f"{op} requires 'field' to evaluate to a constant, but got a non-constant argument",
        )
    name = field.value
    if type(name) is not str:
        message = f"{op} requires 'field' to evaluate to type String, but got {type_name(name)}"
        raise MongoError(not_string, message)
    if "\0" in name:
        raise MongoError(9534700, f"{op}: 'field' cannot contain an embedded null byte")
    return name


class _WithField(Call):
    __slots__ = ("_holds", "_name", "_places", "_source", "_value")

    def __init__(self, name: str, value: Expression, source: Expression) -> None:
        super().__init__("$setField", (source, value), self._evaluate)
        self._name, self._value, self._source = name, value, source
        # A field of an object literal that evaluates to missing keeps its position.
        written = source.source if type(source) is Call and source.name == "object" else None
        self._places = written[0] if written else ()
        self._holds = False  # whether a removed field keeps its position for an outer `$setField`
        while isinstance(source, _WithField):
            source._holds |= source._name == name
            source = source._source

    def _evaluate(self, document: Document) -> Document | None:
        original = self._source.evaluate(document)
        if is_nullish(original):
            return None
        if type(original) is not dict:
            raise MongoError(4161105, "$setField requires 'input' to evaluate to type Object")
        value = self._value.evaluate(document)
        result = {**original, self._name: value}
        if self._name in self._places and self._name not in original:
            result = {name: result[name] for name in self._places if name in result}
        if value is MISSING and not self._holds:
            del result[self._name]
        return result
