"""The update operators that add elements to an array or remove them from it."""

from itertools import compress
from operator import not_
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.filters import compile_element_filter
from mongoemu.query.filters.comparisons import Comparison
from mongoemu.query.filters.operands import parse_long
from mongoemu.query.filters.traversal import LONG_ARRAY
from mongoemu.query.numbers import as_double, exact_long
from mongoemu.query.paths import Path
from mongoemu.query.sorting import Sort
from mongoemu.query.sorting.elements import check_element_order
from mongoemu.query.updates.field_operators import Operator
from mongoemu.query.updates.tree import UNCHANGED, Walk, element, values_along
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse, type_mismatch
from mongoemu_storage.values.order import NUMBER_RANK, STRING_RANK, Collator, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, Document, type_name

_PUSH_CLAUSES = ("$each", "$slice", "$sort", "$position")
_PLAIN_RANKS = (NUMBER_RANK, STRING_RANK)


class Push(Operator):
    __slots__ = ("position", "slice", "sort")

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        self.operand = [operand]
        self.slice: int | None = None
        self.sort: Sort | None = None
        self.position: int | None = None
        if type(operand) is dict and "$each" in operand:
            self._parse_clauses(operand, context.collator)

    def _parse_clauses(self, clauses: Document, collator: Collator | None) -> None:
        for name in clauses:
            if str(name) not in _PUSH_CLAUSES:
                raise bad_value(f"Unrecognized clause in $push: {name}")
            if type(name) is not str:
                raise bad_value(f"Only one {name} is supported.")
        self.operand = clauses["$each"]
        if type(self.operand) is not list:
            raise bad_value(
                "The argument to $each in $push must be an array but it was of type:"
                f" {type_name(self.operand)}"
            )
        if "$slice" in clauses:
            self.slice = exact_long(clauses["$slice"])
            if self.slice is None:
                raise bad_value(
                    "The value for $slice must be an integer value but was given type:"
                    f" {type_name(clauses['$slice'])}"
                )
        if "$sort" in clauses:
            self.sort = _element_sort(clauses["$sort"], collator)
        if "$position" in clauses:
            self.position = exact_long(clauses["$position"])
            if self.position is None:
                raise bad_value(
                    "The value for $position must be an integer value, not of type:"
                    f" {type_name(clauses['$position'])}"
                )

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        array = [] if value is MISSING else value
        if type(array) is not list:
            raise bad_value(
                f"The field '{'.'.join(path)}' must be an array but is of type {type_name(value)}"
                f" in document {{{walk.document_id()}}}"
            )
        position = len(array) if self.position is None else self.position
        result = array.copy()
        result[position:position] = self.operand
        if self.sort is not None:
            result = [item for batch in self.sort.batches([result], list) for item in batch]
        if self.slice is not None and abs(self.slice) < len(result):
            return result[: self.slice] if self.slice >= 0 else result[self.slice :]
        if (self.sort is not None and result) or value is MISSING:
            return result
        if not self.operand:
            return UNCHANGED
        if array and (self.position is None or position > len(array)):
            walk.diff = _appended(array, self.operand)
        return result


def _appended(array: list[Any], additions: list[Any]) -> Document:
    diff: Document = {"a": True}
    for index, value in enumerate(additions, len(array)):
        diff[f"u{index}"] = value
    return diff


def _element_sort(spec: Any, collator: Collator | None) -> Sort:
    check_element_order(spec, bad_value, bad_value, bad_value)
    if type(spec) is dict:
        fields = [(name, int(as_double(direction))) for name, direction in spec.items()]
        paths = [tuple(name.split(".")) for name in spec]
        return Sort(fields, lambda array: [_sort_values(array, path) for path in paths], collator)
    return Sort([("", int(as_double(spec)))], lambda array: [array], collator)


def _sort_values(array: list[Any], path: Path) -> list[Any]:
    """The values by which `$push`'s `$sort` orders. Paths do not search arrays; missing is null."""
    if len(path) == 1:
        return [item.get(path[0]) if type(item) is dict else None for item in array]
    reached = [values_along(item, path) if type(item) is dict else [] for item in array]
    return [values[-1] if len(values) == len(path) else None for values in reached]


class AddToSet(Operator):
    __slots__ = ("collator",)

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        self.collator = context.collator
        values = [operand]
        if type(operand) is dict and next(iter(operand), None) == "$each":
            values = operand["$each"]
            if type(values) is not list:
                raise type_mismatch(
                    "The argument to $each in $addToSet must be an array but it was of type"
                    f" {type_name(values)}"
                )
            if len(operand) > 1:
                raise bad_value(
                    f"Found unexpected fields after $each in $addToSet: {render(operand)}"
                )
        self.operand = {}
        for value in values:
            self.operand.setdefault(order_key(value, self.collator), value)

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        if value is MISSING:
            return list(self.operand.values())
        if type(value) is not list:
            raise bad_value(
                f"Cannot apply $addToSet to non-array field. Field named '{path[-1]}' has non-array"
                f" type {type_name(value)}"
            )
        collator, keys = self.collator, self.operand
        if len(keys) == 1 and len(value) > LONG_ARRAY:
            equal = Comparison("$eq", "", next(iter(keys.values())), collator).test_column
            absent = [] if True in equal(value) else list(keys)
        elif collator is None and set(map(type, value)) <= {int, str}:
            # The key of a number or a string holds a value that Python compares as MongoDB does.
            plain = set(value)
            absent = [key for key in keys if key[0] not in _PLAIN_RANKS or key[1] not in plain]
        else:
            present = {order_key(item, collator) for item in value}
            absent = [key for key in keys if key not in present]
        if not absent:
            return UNCHANGED
        additions = [keys[key] for key in absent]
        walk.diff = _appended(value, additions)
        return value + additions


def _nothing_to_remove(walk: Walk, path: Path) -> Any:
    """`$pull` or `$pop` on a missing field: no change, or an error if a scalar blocks the path."""
    if walk.obstacle is None:
        return UNCHANGED
    reached, value = walk.obstacle
    raise MongoError(
        codes.PathNotViable,
        f"Cannot use the part ({path[len(reached)]}) of ({'.'.join(path)}) to traverse the element"
        f" ({{{element(reached[-1], value)}}})",
    )


class Pop(Operator):
    __slots__ = ()

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        self.operand = parse_long(field, operand)
        if abs(self.operand) != 1:
            raise failed_to_parse(f"$pop expects 1 or -1, found: {self.operand}")

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        if value is MISSING:
            return _nothing_to_remove(walk, path)
        if type(value) is not list:
            raise type_mismatch(
                f"Path '{'.'.join(path)}' contains an element of non-array type"
                f" '{type_name(value)}'"
            )
        if not value:
            return UNCHANGED
        return value[:-1] if self.operand == 1 else value[1:]


class Pull(Operator):
    __slots__ = ()

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        self.operand = compile_element_filter(operand, context)

    def apply(self, value: Any, walk: Walk, path: Path) -> Any:
        if value is MISSING:
            return _nothing_to_remove(walk, path)
        if type(value) is not list:
            raise bad_value("Cannot apply $pull to a non-array value")
        pulled = self.operand(value)
        return list(compress(value, map(not_, pulled))) if True in pulled else UNCHANGED


class PullAll(Pull):
    __slots__ = ()

    def __init__(self, field: str, operand: Any, context: Context) -> None:
        if type(operand) is not list:
            raise bad_value(
                f"$pullAll requires an array argument but was given a {type_name(operand)}"
            )
        collator = context.collator
        keys = {order_key(value, collator) for value in operand}
        self.operand = lambda array: [order_key(item, collator) in keys for item in array]
