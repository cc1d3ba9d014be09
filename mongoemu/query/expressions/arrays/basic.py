"""Array operators that bind no variable."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat
from operator import add
from typing import Any

from bson import Decimal128, ObjectId

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import all_are, flattened, natively
from mongoemu.query.expressions.data_size import MEMORY_LIMIT, VALUE_BYTES, too_big
from mongoemu.query.expressions.logic.comparison import python_orders
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.operands.positions import search_range
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import (
    ABSENT,
    Arguments,
    Wording,
    call,
    operator,
    parse_operands,
    special,
    variadic,
)
from mongoemu.query.expressions.tree import Call, Constant, Expression, unfoldable
from mongoemu.query.numbers import as_double, exact_int
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import Collator, Key, order_key
from mongoemu_storage.values.types import (
    MISSING,
    NUMBER_TYPES,
    Document,
    Symbol,
    is_nullish,
    type_name,
)

_LARGE_RANGE_BYTES = 64 * 1024
_EMPTY_RANGE_BYTES = 40
_SURELY_SHORT = MEMORY_LIMIT // VALUE_BYTES

_LOOK_ALIKES = frozenset({bool, Decimal128, Symbol})  # Python's `==` is wrong for these: True == 1


@operator("$size", columnwise=natively(len, list))
def size(array: Any) -> int:
    if type(array) is not list:
        message = f"The argument to $size must be an array, but was of type: {type_name(array)}"
        raise MongoError(17124, message)
    return len(array)


@operator("$arrayElemAt", 2, null=True)
def element_at(array: Any, index: Any) -> Any:
    if type(array) is not list:
        message = f"$arrayElemAt's first argument must be an array, but is {type_name(array)}"
        raise MongoError(28689, message)
    if type(index) is not int:
        index = _int32(
            index,
            (28690, "$arrayElemAt's second argument must be a numeric value, but is "),
            (28691, "$arrayElemAt's second argument must be representable as a 32-bit integer: "),
        )
    return array[index] if -len(array) <= index < len(array) else MISSING


def _int32(
    value: Any,
    not_number: tuple[int, str],
    not_whole: tuple[int, str],
    shown: Callable[[Any], Any] = as_double,
) -> int:
    """The value as an int32. Each error is a code and a message prefix for the type or value."""
    number = exact_int(value)
    if number is not None:
        return number
    if type(value) in NUMBER_TYPES:
        raise MongoError(not_whole[0], not_whole[1] + render_value(shown(value)))
    raise MongoError(not_number[0], not_number[1] + type_name(value))


def _register_end(op: str, index: int) -> None:
    @operator(op, null=True)
    def end(array: Any) -> Any:
        if type(array) is not list:
            raise MongoError(28689, f"{op}'s argument must be an array, but is {type_name(array)}")
        return array[index] if array else MISSING


_register_end("$first", 0)
_register_end("$last", -1)


def _concat_pairs(*columns: list[Any]) -> list[Any] | None:
    if len(columns) != 2 or not all_are(list, *columns):
        return None
    short = sum(max(map(len, arrays)) for arrays in columns) < _SURELY_SHORT
    return list(map(add, *columns)) if short else None


@variadic("$concatArrays", associative=True, columnwise=_concat_pairs)
def concat_arrays(arrays: Iterable[Any]) -> list[Any] | None:
    result: list[Any] = []
    for array in arrays:
        if type(array) is not list:
            if is_nullish(array):
                return None
            raise MongoError(28664, f"$concatArrays only supports arrays, not {type_name(array)}")
        result += array
        if len(result) * VALUE_BYTES > MEMORY_LIMIT:
            raise too_big("$concatArrays")
    return result


@operator("$reverseArray", null=True)
def reverse_array(array: Any) -> list[Any]:
    if type(array) is not list:
        message = (
            f"The argument to $reverseArray must be an array, but was of type: {type_name(array)}"
        )
        raise MongoError(34435, message)
    return array[::-1]


@special("$in")
def is_in(spec: Any, context: Context) -> Expression:
    operands = parse_operands("$in", spec, context, 2)
    collator, choices = context.collator, operands[1]
    if type(choices) is Constant and type(choices.value) is list:
        keys = {order_key(item, collator) for item in choices.value}

        def is_listed(value: Any, _: Any) -> bool:
            return order_key(value, collator) in keys

        return call("$in", is_listed, operands, columnwise=partial(_all_in, keys, collator))

    def contains(value: Any, array: Any) -> bool:
        if type(array) is not list:
            message = f"$in requires an array as a second argument, found: {type_name(array)}"
            raise MongoError(40081, message)
        return _place_of(value, array, collator) >= 0

    def contain(values: list[Any], arrays: list[Any]) -> list[bool] | None:
        elements = flattened(arrays)
        plain = elements and python_orders(values, collator) and all_are(type(values[0]), elements)
        return list(map(list.__contains__, arrays, values)) if plain else None

    return call("$in", contains, operands, columnwise=contain)


def _all_in(
    keys: set[Key], collator: Collator | None, values: list[Any], _: Any
) -> list[bool] | None:
    """`$in` with a constant array, for a column of ints or of strings; None for other columns."""
    if not python_orders(values, collator):
        return None
    return list(map(keys.__contains__, zip(repeat(order_key(values[0])[0]), values)))


@special("$indexOfArray")
def index_of_array(spec: Any, context: Context) -> Expression:
    operands = parse_operands("$indexOfArray", spec, context, (2, 4))
    array, value, *bounds = operands
    search = partial(_index_of, context.collator, len(bounds))
    expression = call("$indexOfArray", search, [array, *bounds, value], required=1)
    if type(array) is Constant and not all(type(operand) is Constant for operand in operands):
        if is_nullish(array.value):
            return Constant(None)
        if type(array.value) is not list:
            found = f"First argument is of type: {type_name(array.value)}"
            error = MongoError(50809, f"First operand of $indexOfArray must be an array. {found}")
            return unfoldable(expression, error)
    return expression


def _index_of(collator: Collator | None, count: int, array: Any, *rest: Any) -> int | None:
    """`$indexOfArray`. `rest` is `count` bounds, then the value, as mongod evaluates them."""
    if type(array) is not list:
        if is_nullish(array):
            return None
        message = f"$indexOfArray requires an array as a first argument, found: {type_name(array)}"
        raise MongoError(40090, message)
    start, end, *_ = *(search_range("$indexOfArray", rest[:count]) or [0]), len(array)
    place = _place_of(rest[-1] if rest else MISSING, array[start:end], collator)
    return place if place < 0 else start + place


def _place_of(value: Any, array: list[Any], collator: Collator | None) -> int:
    """The index of the first element that equals the value, or -1."""
    if type(value) in (int, ObjectId) or (type(value) is str and collator is None):
        place = array.index(value) if value in array else -1
        passed = array if place < 0 else array[: place + 1]
        if _LOOK_ALIKES.isdisjoint(map(type, passed)):
            return place
    key = order_key(value, collator)
    return next((n for n, item in enumerate(array) if order_key(item, collator) == key), -1)


@operator("$slice", (2, 3))
def slice_array(array: Any, first: Any, count: Any = ABSENT) -> list[Any] | None:
    if type(array) is not list or type(first) is not int:
        if is_nullish(array) or is_nullish(first):
            return None
        if type(array) is not list:
            message = (
                f"First argument to $slice must be an array, but is of type: {type_name(array)}"
            )
            raise MongoError(28724, message)
        first = _slice_bound(
            first, 28725, "Second argument to $slice must be a numeric value", "Second"
        )
    if count is ABSENT:
        return array[first:] if first < 0 else array[:first]
    if is_nullish(count):
        return None
    count = _slice_bound(count, 28727, "Third argument to $slice must be numeric", "Third")
    if count <= 0:
        raise MongoError(28729, f"Third argument to $slice must be positive: {count}")
    start = max(0, len(array) + first) if first < 0 else first
    return array[start : start + count]


def _slice_bound(value: Any, code: int, demand: str, place: str) -> int:
    if type(value) is int:
        return value
    return _int32(
        value,
        (code, f"{demand}, but is of type: "),
        (code + 1, f"{place} argument to $slice can't be represented as a 32-bit integer: "),
    )


@special("$range")
def _parse_range(spec: Any, context: Context) -> Expression:
    operands = parse_operands("$range", spec, context, (2, 3))
    context.found.loops = True
    return call("$range", partial(integer_range, context), operands, costly=True, required=2)


def integer_range(context: Context, start: Any, end: Any, step: Any = 1) -> list[int]:
    start = _range_bound(start, 34443, "starting value", "a starting")
    end = _range_bound(end, 34445, "ending value", "an ending")
    step = _range_bound(step, 34447, "step value", "a step")
    if step == 0:
        raise MongoError(34449, "$range requires a non-zero step value")
    needed = _EMPTY_RANGE_BYTES + VALUE_BYTES * max(0, (end - start) // step)
    if needed >= MEMORY_LIMIT:
        raise MongoError(
            codes.ExceededMemoryLimit,
            f"$range would use too much memory ({needed} bytes) and cannot spill to disk. "
            f"Memory limit: {MEMORY_LIMIT} bytes",
        )
    if needed > _LARGE_RANGE_BYTES:
        context.environment.check_interrupt()  # a batch of them could fill the memory
    return list(range(start, end, step))


def _range_bound(value: Any, code: int, what: str, which: str) -> int:
    if type(value) is int:
        return value
    gap = "" if what == "step value" else " "
    whole = f"$range requires {which} value that can be represented as a 32-bit integer"
    return _int32(
        value,
        (code, f"$range requires a numeric {what}, found value of type:{gap}"),
        (code + 1, f"{whole}, found value: "),
        shown=lambda number: number,
    )


_ZIP_TYPES = {
    "inputs": (list, 34461, "an array of expressions"),
    "defaults": (list, 34462, "an array of expressions"),
    "useLongestLength": (bool, 34463, "a bool"),
}
_ZIP_WORDING = Wording(not_object="$zip only supports an object as an argument, found {type}")
_ZIP = Arguments(dict.fromkeys(_ZIP_TYPES), 34460, 34464, _ZIP_WORDING)


@special("$zip")
def zip_arrays(spec: Any, context: Context) -> Expression:
    for name, value in _ZIP.check("$zip", spec).items():
        kind, code, expected = _ZIP_TYPES[name]
        if type(value) is not kind:
            found = "object" if kind is bool else type_name(value)
            raise MongoError(code, f"{name} must be {expected}, found {found}")
    inputs = [parse(item, context) for item in spec.get("inputs", ())]
    defaults = [parse(item, context) for item in spec.get("defaults", ())]
    longest = spec.get("useLongestLength", False)
    if not inputs:
        raise MongoError(34465, "$zip requires at least one input array")
    if defaults and not longest:
        raise MongoError(34466, "cannot specify defaults unless useLongestLength is true")
    if defaults and len(defaults) != len(inputs):
        raise MongoError(34467, "defaults and inputs must have the same length")

    def evaluate(document: Document) -> list[Any] | None:
        arrays = []
        for operand in inputs:
            array = operand.evaluate(document)
            if is_nullish(array):
                return None
            if type(array) is not list:
                message = f"$zip found a non-array expression in input: {render_value(array)}"
                raise MongoError(34468, message)
            arrays.append(array)
        if longest:
            arrays = _padded(arrays, defaults, document)
        return [[item for item in row if item is not MISSING] for row in zip(*arrays)]

    def batch(documents: list[Document]) -> list[Any]:
        columns = [operand.view(documents) for operand in inputs]
        if longest or not all_are(list, *columns):
            return list(map(evaluate, documents))
        return [list(map(list, rows)) for rows in map(zip, *columns)]

    return Call("$zip", inputs + defaults, evaluate, batch)


def _padded(arrays: list[Any], defaults: list[Expression], document: Document) -> list[Any]:
    length = max(map(len, arrays))
    if length == min(map(len, arrays)):
        return arrays
    fillers = [default.evaluate(document) for default in defaults] or [None] * len(arrays)
    return [array + [filler] * (length - len(array)) for array, filler in zip(arrays, fillers)]
