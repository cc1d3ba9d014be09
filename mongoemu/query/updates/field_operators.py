"""The update operators that work on a field as a whole."""

import operator
from typing import Any, ClassVar

from bson import Int64

from mongoemu.query import numbers
from mongoemu.query.context import Context
from mongoemu.query.paths import Path
from mongoemu.query.updates.tree import (
    UNCHANGED,
    UpdateNode,
    Walk,
    array_index,
    element,
    values_along,
)
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec import identical
from mongoemu_storage.values.errors import MongoError, bad_value, type_mismatch
from mongoemu_storage.values.order import NATIVE_NUMBERS, compare
from mongoemu_storage.values.types import (
    INT32_MAX,
    INT32_MIN,
    INTEGER_TYPES,
    MISSING,
    NUMBER_TYPES,
    type_name,
)


class Operator(UpdateNode):
    """A leaf of the tree, made from one `field: operand` pair."""

    __slots__ = ("operand",)

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        self.operand = operand


class Set(Operator):
    __slots__ = ()

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        return UNCHANGED if identical(value, self.operand) else self.operand


class SetOnInsert(Set):
    __slots__ = ()

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        return super().apply(value, walk, path) if walk.inserting else UNCHANGED


class Unset(Operator):
    __slots__ = ()

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        return UNCHANGED if value is MISSING else MISSING


class Arithmetic(Operator):
    __slots__ = ()

    name: ClassVar[str]
    verb: ClassVar[str]

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        if type(operand) not in NUMBER_TYPES:
            message = f"Cannot {self.verb} with non-numeric argument: {{{element(field, operand)}}}"
            raise type_mismatch(message)
        self.operand = operand

    def combined(self, combine: Any, value: Any, walk: Walk, path: Path) -> Any:
        if type(value) not in NUMBER_TYPES:
            raise type_mismatch(
                f"Cannot apply {self.name} to a value of non-numeric type. {{{walk.document_id()}}}"
                f" has the field '{path[-1]}' of non-numeric type {type_name(value)}"
            )
        result = combine(self.operand, value)
        if numbers.overflowed(value, self.operand, result):
            kind = "NumberInt" if type(value) is int else "NumberLong"
            raise bad_value(
                f"Failed to apply {self.name} operations to current value (({kind}){int(value)})"
                f" for document {{{walk.document_id()}}}"
            )
        same = type(result) is type(value) and compare(result, value) == 0
        return UNCHANGED if same and not numbers.is_nan(result) else result


class Increment(Arithmetic):
    __slots__ = ()
    name, verb = "$inc", "increment"

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        step = self.operand
        if type(value) is int and type(step) is int and INT32_MIN <= value + step <= INT32_MAX:
            return value + step if step else UNCHANGED
        if type(value) is float and type(step) in NATIVE_NUMBERS:
            return UNCHANGED if value + step == value else value + step
        return step if value is MISSING else self.combined(numbers.add, value, walk, path)


class Multiply(Arithmetic):
    __slots__ = ()
    name, verb = "$mul", "multiply"

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        if value is MISSING:
            return numbers.multiply(self.operand, 0)
        return self.combined(numbers.multiply, value, walk, path)


class Min(Operator):
    __slots__ = ("collator",)

    improvement = -1

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        self.operand = operand
        self.collator = context.collator

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        if value is MISSING or compare(self.operand, value, self.collator) == self.improvement:
            return self.operand
        return UNCHANGED


class Max(Min):
    __slots__ = ()

    improvement = 1


class CurrentDate(Operator):
    __slots__ = ("environment",)

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        self.operand = "date" if type(operand) is bool else _date_type(operand)
        self.environment = context.environment

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        if self.operand == "date":
            return self.environment.system_variable("NOW")
        return self.environment.next_timestamp()


def _date_type(operand: Any) -> str:
    if type(operand) is not dict:
        raise bad_value(
            f"{type_name(operand)} is not valid type for $currentDate. Please use a boolean"
            " ('true') or a $type expression ({$type: 'timestamp/date'})."
        )
    for name in operand:
        if name != "$type":
            raise bad_value(f"Unrecognized $currentDate option: {name}")
    chosen = operand.get("$type")
    if type(chosen) is not str or chosen not in ("date", "timestamp"):
        raise bad_value(
            "The '$type' string field is required to be 'date' or 'timestamp':"
            " {$currentDate: {field : {$type: 'date'}}}"
        )
    return chosen


_BIT_OPERATIONS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_BIT_FORMAT = "{$bit: {field: {and/or/xor: #}}"


class Bit(Operator):
    __slots__ = ()

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        if type(operand) is not dict:
            raise bad_value(
                f"The $bit modifier is not compatible with a {type_name(operand)}. You must pass in"
                f" an embedded document: {_BIT_FORMAT}"
            )
        for name, mask in operand.items():
            if str(name) not in _BIT_OPERATIONS:
                raise bad_value(
                    f"The $bit modifier only supports 'and', 'or', and 'xor', not '{name}' which is"
                    f" an unknown operator: {{{element(name, mask)}}}"
                )
            if type(mask) not in INTEGER_TYPES:
                raise bad_value(
                    "The $bit modifier field must be an Integer(32/64 bit); a"
                    f" '{type_name(mask)}' is not supported here: {{{element(name, mask)}}}"
                )
        if not operand:
            raise bad_value(
                f"You must pass in at least one bitwise operation. The format is: {_BIT_FORMAT}"
            )
        self.operand = operand

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        result = 0 if value is MISSING else value
        if type(result) not in INTEGER_TYPES:
            raise bad_value(
                f"Cannot apply $bit to a value of non-integral type.{walk.document_id()} has the"
                f" field {path[-1]} of non-integer type {type_name(value)}"
            )
        for name, mask in self.operand.items():
            bits = _BIT_OPERATIONS[str(name)](result, mask)
            result = bits if type(result) is int and type(mask) is int else Int64(bits)
        return UNCHANGED if identical(result, value) else result


class Rename(Operator):
    """`$rename`'s node at the destination path. An `Unset` node at the source path completes it."""

    __slots__ = ("source",)

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        self.source = source = tuple(field.split("."))
        destination = tuple(operand.split("."))
        pair = element(field, operand)
        if "\0" in operand:
            raise MongoError(9867600, "Field name can't contain null bytes")
        if source == destination:
            raise bad_value(f"The source and target field for $rename must differ: {pair}")
        if all(map(operator.eq, source, destination)):
            raise bad_value(
                f"The source and target field for $rename must not be on the same path: {pair}"
            )
        for role, path in (("source", source), ("destination", destination)):
            if any(name == "$" or is_array_filter(name) for name in path):
                message = f"The {role} field for $rename may not be dynamic: {'.'.join(path)}"
                raise bad_value(message)

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        sources = values_along(walk.root, self.source)
        if len(sources) < len(self.source):
            if sources:
                self._check_viable(sources)
            return UNCHANGED
        if len(sources) > 1 or len(path) > 1:
            _refuse_arrays("source", self.source, sources, walk)
            _refuse_arrays("destination", path, values_along(walk.root, path), walk)
        return sources[-1]

    def _check_viable(self, sources: list[Any]) -> None:
        last, name = sources[-1], self.source[len(sources) - 1]
        if type(last) is dict:
            return
        if type(last) is not list or array_index(self.source[len(sources)]) is None:
            raise MongoError(
                codes.PathNotViable,
                f"cannot use the part ({name} of {'.'.join(self.source)}) to traverse the element"
                f" ({{{element(name, last)}}})",
            )


def is_array_filter(name: str) -> bool:
    return name[:2] == "$[" and name[-1] == "]"


def _refuse_arrays(role: str, path: Path, values: list[Any], walk: Walk) -> None:
    for name, value in reversed(list(zip(path[:-1], values))):
        if type(value) is list:
            raise bad_value(
                f"The {role} field cannot be an array element, '{'.'.join(path)}' in doc with"
                f" {walk.document_id()} has an array field called '{name}'"
            )
