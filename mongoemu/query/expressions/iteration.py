"""`$map`, `$filter` and `$reduce`, which evaluate an expression for each element of an array."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import compress, repeat
from typing import Any

from mongoemu.query.context import LENGTHY, LOOPS, Context, Variable
from mongoemu.query.expressions.columnwise import (
    all_are,
    flattened,
    interleaved,
    regrouped,
    truths_of,
)
from mongoemu.query.expressions.data_size import MEMORY_LIMIT, measure, too_big
from mongoemu.query.expressions.messages import render_value
from mongoemu.query.expressions.parser import check_variable_name, parse
from mongoemu.query.expressions.registry import NULLISH_TYPES, Arguments, special
from mongoemu.query.expressions.tree import (
    Constant,
    Element,
    ElementPath,
    Evaluator,
    Expression,
    FieldPath,
    Operation,
)
from mongoemu.query.numbers import exact_int
from mongoemu_storage import codes
from mongoemu_storage.columns import kinds_of, missing_as_null
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import MISSING, Document, Missing, is_nullish, is_true, type_name

# Elements between looks at the time and memory spent. Measuring costs as much as evaluating.
_STRIDE = 32
_LOOPING = frozenset({"$map", "$filter", "$reduce", "$range"})
_LONG_ARRAY = 1000
_DEEPEST_ACCUMULATION = 400

_MAP = Arguments(
    {
        "input": (16880, "Missing 'input' parameter to $map"),
        "as": None,
        "in": (16882, "Missing 'in' parameter to $map"),
    },
    not_object=(16878, "$map only supports an object as its argument"),
    unknown=(16879, "Unrecognized parameter to $map: {name}"),
)
_FILTER = Arguments(
    {
        "input": (28648, "Missing 'input' parameter to $filter"),
        "as": None,
        "cond": (28650, "Missing 'cond' parameter to $filter"),
        "limit": None,
    },
    not_object=(28646, "$filter only supports an object as its argument"),
    unknown=(28647, "Unrecognized parameter to $filter: {name}"),
)
_REDUCE = Arguments(
    {
        "input": (40077, "$reduce requires 'input' to be specified"),
        "initialValue": (40078, "$reduce requires 'initialValue' to be specified"),
        "in": (40079, "$reduce requires 'in' to be specified"),
    },
    not_object=(40075, "$reduce requires an object as an argument, found: {type}"),
    unknown=(40076, "$reduce found an unknown argument: {name}"),
)


def _element_scope(spec: Document, context: Context) -> tuple[Variable, Context]:
    name = spec.get("as", "this")
    check_variable_name(name if type(name) is str else "")
    element = Variable()
    return element, context.scope({name: element})


def _strides(array: list[Any], stride: int, context: Context) -> Iterator[list[Any]]:
    for start in range(0, len(array), stride):
        context.environment.check_interrupt()
        yield array[start : start + stride]


def _note_loop(source: Expression, body: Expression, context: Context) -> int:
    """Record how slow it may be, and give its stride: 1 if each element has a loop of its own."""
    nested = any(node.name in _LOOPING for node in body.walk())
    long = any(node.name == "$range" or _is_long(node) for node in source.walk())
    context.features.add(LENGTHY if nested or long else LOOPS)
    return 1 if nested else _STRIDE


def _is_long(node: Expression) -> bool:
    return type(node) is Constant and type(node.value) is list and len(node.value) > _LONG_ARRAY


def _reads_only_variables(body: Expression) -> bool:
    """Not the document, nor the element of an outer loop that is passed in its place."""
    return not any(
        type(node) in (FieldPath, ElementPath) or node.name == "$meta" for node in body.walk()
    )


class _Flattened:
    """Evaluates a body as one column, over the elements of all the arrays of a batch."""

    def __init__(
        self,
        spec: Document,
        body_field: str,
        context: Context,
        source: Expression,
        evaluate: Evaluator,
        regroup: Callable[[list[Any], list[Any]], list[Any]],
    ) -> None:
        self._spec, self._name = spec[body_field], spec.get("as", "this")
        self._context = context
        self._source = source
        self._evaluate = evaluate
        self._regroup = regroup

    @cached_property
    def _body(self) -> Expression:
        """Compiled a second time, and only once a batch needs it."""
        return parse(self._spec, self._context.scope({self._name: Element()}))

    def column(self, documents: list[Document]) -> list[Any]:
        values = self._source.view(documents)
        if all_are(list, values):
            results = self._of_arrays(values)
        elif kinds_of(values) - NULLISH_TYPES == {list}:
            present = [type(value) is list for value in values]
            results = self._of_arrays(list(compress(values, present)))
            results = results and interleaved(present, results, repeat(None))
        else:
            results = None
        return results or list(map(self._evaluate, documents))

    def _of_arrays(self, arrays: list[Any]) -> list[Any] | None:
        elements = flattened(arrays)
        if (
            not elements
            or measure(self._body.evaluate(elements[0]))[0] * len(elements) >= MEMORY_LIMIT
        ):
            return None
        return self._regroup(arrays, self._body.view(elements))


def _mapped(arrays: list[Any], values: list[Any]) -> list[Any]:
    return regrouped(arrays, missing_as_null(values) if Missing in kinds_of(values) else values)


def _filtered(arrays: list[Any], values: list[Any]) -> list[Any]:
    verdicts = iter(truths_of(values))  # of which each array takes one for each element
    return list(map(list, map(compress, arrays, repeat(verdicts))))


@special("$map")
def map_array(spec: Any, context: Context) -> Expression:
    source = parse(_MAP.check("$map", spec)["input"], context)
    element, scope = _element_scope(spec, context)
    body = parse(spec["in"], scope)
    read, transform = source.evaluate, body.evaluate
    _note_loop(source, body, context)
    stride = 1 if body.costly or any(node.name == "$map" for node in body.walk()) else _STRIDE

    def apply(items: list[Any], document: Document) -> list[Any]:
        results = []
        for element.value in items:
            value = transform(document)
            results.append(None if value is MISSING else value)
        return results

    def evaluate(document: Document) -> list[Any] | None:
        array = read(document)
        if type(array) is not list:
            if is_nullish(array):
                return None
            raise MongoError(16883, f"input to $map must be an array not {type_name(array)}")
        if len(array) <= stride:
            return apply(array, document)
        results: list[Any] = []
        estimate = 0
        for items in _strides(array, stride, context):
            results += apply(items, document)
            estimate += measure(results[-1])[0] * len(items)
            if estimate > MEMORY_LIMIT and (estimate := measure(results)[0]) > MEMORY_LIMIT:
                raise too_big("$map")
        return results

    batch = None
    if stride > 1 and _reads_only_variables(body):
        batch = _Flattened(spec, "in", context, source, evaluate, _mapped).column
    return Operation("$map", (source, body), evaluate, batch, costly=batch is None)


@special("$filter")
def filter_array(spec: Any, context: Context) -> Expression:
    source = parse(_FILTER.check("$filter", spec)["input"], context)
    element, scope = _element_scope(spec, context)
    condition = parse(spec["cond"], scope)
    limit = parse(spec["limit"], context) if "limit" in spec else Constant(None)
    stride = _note_loop(source, condition, context)
    read, test, read_limit = source.evaluate, condition.evaluate, limit.evaluate

    def evaluate(document: Document) -> list[Any] | None:
        array = read(document)
        if type(array) is not list:
            if is_nullish(array):
                return None
            raise MongoError(28651, f"input to $filter must be an array not {type_name(array)}")
        if not array:
            return array
        most = read_limit(document)
        most = 0 if is_nullish(most) else _filter_limit(most)
        kept = []
        for element.value in _interruptible(array, stride, context):
            verdict = test(document)
            if verdict is True or (verdict is not False and is_true(verdict)):
                kept.append(element.value)
                if len(kept) == most:
                    break
        return kept

    batch = None
    if "limit" not in spec and _reads_only_variables(condition):
        batch = _Flattened(spec, "cond", context, source, evaluate, _filtered).column
    return Operation("$filter", (source, condition, limit), evaluate, batch)


def _interruptible(array: list[Any], stride: int, context: Context) -> Any:
    if len(array) <= stride:
        return array
    return (item for items in _strides(array, stride, context) for item in items)


def _filter_limit(value: Any) -> int:
    limit = exact_int(value)
    if limit is None:
        message = (
            f"$filter: limit must be represented as a 32-bit integral value: {render_value(value)}"
        )
        raise MongoError(327391, message)
    if limit <= 0:
        raise MongoError(327392, f"$filter: limit must be greater than 0: {limit}")
    return limit


@special("$reduce")
def reduce_array(spec: Any, context: Context) -> Expression:
    element, total = Variable(), Variable()
    scope = context.scope({"this": element, "value": total})
    source = parse(_REDUCE.check("$reduce", spec)["input"], context)
    initial, body = parse(spec["initialValue"], context), parse(spec["in"], scope)
    stride = _note_loop(source, body, context)
    read, start, step = source.evaluate, initial.evaluate, body.evaluate

    def evaluate(document: Document) -> Any:
        array = read(document)
        if type(array) is not list:
            if is_nullish(array):
                return None
            message = f"$reduce requires that 'input' be an array, found: {render_value(array)}"
            raise MongoError(40080, message)
        value, watch = start(document), None
        for element.value in _interruptible(array, stride, context):
            total.value = value
            value = step(document)
            if type(value) is list or type(value) is dict:
                watch = watch or _growth_watch()
                watch(value)
        return value

    return Operation("$reduce", (source, initial, body), evaluate, costly=True)


def _growth_watch() -> Callable[[Any], None]:
    """Measures an accumulation whenever its length doubles or its steps grow by a quarter."""
    steps, due_step, due_length = 0, 8, 1024

    def watch(value: Any) -> None:
        nonlocal steps, due_step, due_length
        steps += 1
        if steps < due_step and len(value) < due_length:
            return
        due_step, due_length = max(due_step, steps + steps // 4), max(due_length, 2 * len(value))
        size, depth = measure(value)
        if size > MEMORY_LIMIT:
            raise too_big("$reduce")
        if depth > _DEEPEST_ACCUMULATION:
            message = "$reduce accumulated value exceeded max allowable BSON depth"
            raise MongoError(codes.Overflow, message)

    return watch
