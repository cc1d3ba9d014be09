"""`$map`, `$filter` and `$reduce`, which evaluate an expression for each element of an array."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, chain, compress, count, repeat
from operator import itemgetter, not_
from typing import Any

from mongoemu.query.context import Context, Variable
from mongoemu.query.expressions.columns.columnwise import (
    all_are,
    flattened,
    interleaved,
    regrouped,
    truths_of,
)
from mongoemu.query.expressions.columns.numbers import Calculation
from mongoemu.query.expressions.columns.rows import Rows, fits_rows
from mongoemu.query.expressions.data_size import MEMORY_LIMIT, measure, too_big
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.expressions.parser import check_stable_api, check_variable_name, parse
from mongoemu.query.expressions.registry import NULLISH_TYPES, PARAMETERS, Arguments, special
from mongoemu.query.expressions.tree import Call, ColumnEvaluator, Constant, Evaluator, Expression
from mongoemu.query.numbers import exact_int
from mongoemu_storage.values import codes
from mongoemu_storage.values.columns import elements_of, ends_of, kinds_of, missing_as_null
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document, Missing, is_nullish, is_true, type_name

# Elements to evaluate between checks of time and memory. A check costs as much as one element.
_STRIDE = 32
_LOOPING = frozenset({"$map", "$filter", "$reduce", "$range"})
_LONG_ARRAY = 1000
_DEEPEST_ACCUMULATION = 400

_MAP = Arguments({"input": 16880, "as": None, "in": 16882}, 16878, 16879, PARAMETERS)
_FILTER = Arguments(
    {"input": 28648, "as": None, "cond": 28650, "limit": None}, 28646, 28647, PARAMETERS
)
_REDUCE = Arguments({"input": 40077, "initialValue": 40078, "in": 40079}, 40075, 40076)


def _parse_input(op: str, arguments: Arguments, spec: Any, context: Context) -> Expression:
    newer = ("as", "valueAs", "arrayIndexAs") if arguments is _REDUCE else ("arrayIndexAs",)
    (arguments.plus(*newer) if context.profile.array_index_variables else arguments).check(op, spec)
    for name in spec:
        if name not in arguments.names:
            check_stable_api(f"{name} argument of {op} operator", context)
    return parse(spec["input"], context)


def _variable_name(spec: Document, field: str, default: str) -> str:
    if field in spec:
        check_variable_name(spec[field] if type(spec[field]) is str else "")
    return str(spec.get(field, default))


def _element_scope(
    spec: Document, body: Any, code: int, context: Context
) -> tuple[Variable, Variable | None, Context]:
    name, element = _variable_name(spec, "as", "this"), Variable()
    if name == spec.get("arrayIndexAs"):
        raise MongoError(code, "'as' and 'arrayIndexAs' cannot have the same name")
    return element, *_index_scope(spec, body, context.scope({name: element}))


def _index_scope(spec: Document, body: Any, context: Context) -> tuple[Variable | None, Context]:
    """The variable for the element's index, or None if the body never reads it, and the scope."""
    name = _variable_name(spec, "arrayIndexAs", "IDX")
    if not context.profile.array_index_variables or f"$${name}" not in repr(body):
        return None, context
    index = Variable()
    return index, context.scope({name: index})


def _numbered(items: Iterable[Any], index: Variable | None, start: int = 0) -> Iterable[Any]:
    """The items. As each is taken, `index` is set to its place."""
    return items if index is None else map(itemgetter(0), zip(items, _counting(index, start)))


def _counting(index: Variable, start: int) -> Iterator[None]:
    for index.value in count(start):
        yield


def _strides(array: list[Any], stride: int, context: Context) -> Iterator[list[Any]]:
    for start in range(0, len(array), stride):
        context.environment.check_interrupt()
        yield array[start : start + stride]


def _note_loop(source: Expression, body: Expression, context: Context) -> int:
    """Mark the query as looping, and return how many elements to evaluate between checks."""
    nested = any(node.name in _LOOPING for node in body.walk())
    long = any(node.name == "$range" or _is_long(node) for node in source.walk())
    context.found.loops = True
    context.found.lengthy |= nested or long
    return 1 if nested else _STRIDE


def _is_long(node: Expression) -> bool:
    return type(node) is Constant and type(node.value) is list and len(node.value) > _LONG_ARRAY


def _over_arrays(
    source: Expression,
    evaluate: Evaluator,
    of_arrays: Callable[[list[Any], list[Document]], list[Any] | None],
) -> ColumnEvaluator:
    """A batch evaluator that calls `of_arrays(arrays, documents)`. A null input gives null."""

    def batch(documents: list[Document]) -> list[Any]:
        values, results = source.view(documents), None
        if all_are(list, values):
            results = of_arrays(values, documents)
        elif kinds_of(values) - NULLISH_TYPES == {list}:
            present = [type(value) is list for value in values]
            results = of_arrays(list(compress(values, present)), list(compress(documents, present)))
            results = results and interleaved(present, results, repeat(None))
        return results or list(map(evaluate, documents))

    return batch


def _all_elements(
    rows: Rows,
    regroup: Callable[[list[Any], list[Any]], list[Any]],
    arrays: list[Any],
    documents: list[Document],
) -> list[Any] | None:
    """Evaluates the body as one column, over the elements of all the arrays."""
    if not rows.bare and max(map(len, arrays)) > _STRIDE:
        return None  # the body may be slow, and this path never checks `maxTimeMS`
    owners = chain.from_iterable(map(repeat, documents, map(len, arrays)))
    inputs = rows.of(owners, flattened(arrays))
    if not inputs or measure(rows.body.evaluate(inputs[0]))[0] * len(inputs) >= MEMORY_LIMIT:
        return None
    return regroup(arrays, rows.body.view(inputs))


def _mapped(arrays: list[Any], values: list[Any]) -> list[Any]:
    values = missing_as_null(values) if Missing in kinds_of(values) else values
    return regrouped(values, ends_of(arrays))


def _filtered(arrays: list[Any], values: list[Any]) -> list[Any]:
    truths = truths_of(values)
    kept_before = list(accumulate(truths, initial=0))
    kept = list(compress(elements_of(arrays), truths))
    return regrouped(kept, list(map(kept_before.__getitem__, ends_of(arrays))))


@special("$map")
def map_array(spec: Any, context: Context) -> Expression:
    source = _parse_input("$map", _MAP, spec, context)
    element, index, scope = _element_scope(spec, spec["in"], 9375801, context)
    body = parse(spec["in"], scope)
    read, transform = source.evaluate, body.evaluate
    _note_loop(source, body, context)
    stride = 1 if body.costly or any(node.name == "$map" for node in body.walk()) else _STRIDE

    def apply(items: list[Any], document: Document, start: int = 0) -> list[Any]:
        results = []
        for element.value in _numbered(items, index, start):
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
            results += apply(items, document, len(results))
            estimate += measure(results[-1])[0] * len(items)
            if estimate > MEMORY_LIMIT and (estimate := measure(results)[0]) > MEMORY_LIMIT:
                raise too_big("$map")
        return results

    batch = None
    if stride > 1 and index is None and fits_rows(body):
        rows = Rows(spec["in"], body, [spec.get("as", "this")], context)
        batch = _over_arrays(source, evaluate, partial(_all_elements, rows, _mapped))
    return Call("$map", (source, body), evaluate, batch, costly=batch is None)


@special("$filter")
def filter_array(spec: Any, context: Context) -> Expression:
    source = _parse_input("$filter", _FILTER, spec, context)
    element, index, scope = _element_scope(spec, spec["cond"], 9375802, context)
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
        for element.value in _numbered(_interruptible(array, stride, context), index):
            verdict = test(document)
            if verdict is True or (verdict is not False and is_true(verdict)):
                kept.append(element.value)
                if len(kept) == most:
                    break
        return kept

    batch = None
    if "limit" not in spec and index is None and fits_rows(condition):
        rows = Rows(spec["cond"], condition, [spec.get("as", "this")], context)
        batch = _over_arrays(source, evaluate, partial(_all_elements, rows, _filtered))
    return Call("$filter", (source, condition, limit), evaluate, batch)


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
        raise MongoError(327392, f"$filter: limit must be greater than 0: {render_value(value)}")
    return limit


@special("$reduce")
def reduce_array(spec: Any, context: Context) -> Expression:
    source = _parse_input("$reduce", _REDUCE, spec, context)
    given = [_variable_name(spec, f, "") for f in ("as", "valueAs", "arrayIndexAs") if f in spec]
    if repeated := [name for name in given if given.count(name) > 1]:
        raise MongoError(9298401, f"Cannot define variables with the same name {repeated[0]}")
    names = [spec.get("as", "this"), spec.get("valueAs", "value")]
    element, total = Variable(), Variable()
    index, scope = _index_scope(spec, spec["in"], context.scope(dict(zip(names, (element, total)))))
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
        for element.value in _numbered(_interruptible(array, stride, context), index):
            total.value = value
            value = step(document)
            if type(value) is list or type(value) is dict:
                watch = watch or _growth_watch()
                watch(value)
        return value

    batch = None
    # What a calculation accumulates stays small.
    if type(body) is Calculation and index is None and fits_rows(body):
        rows = Rows(spec["in"], body, names, context)
        batch = _over_arrays(source, evaluate, partial(_in_step, rows, initial))
    return Call("$reduce", (source, initial, body), evaluate, batch, costly=batch is None)


def _in_step(
    rows: Rows, initial: Expression, arrays: list[Any], documents: list[Document]
) -> list[Any] | None:
    """`$reduce` for a batch: a step on all the first elements, then the second, and so on."""
    lengths = list(map(len, arrays))
    if max(lengths) > min(_STRIDE, len(arrays)):
        return None
    totals = initial.column(documents)
    for place in range(max(lengths)):
        going = list(map(place.__lt__, lengths))
        elements = list(map(itemgetter(place), compress(arrays, going)))
        inputs = rows.of(compress(documents, going), elements, list(compress(totals, going)))
        totals = interleaved(going, rows.body.column(inputs), compress(totals, map(not_, going)))
    return totals


def _growth_watch() -> Callable[[Any], None]:
    """A check of `$reduce`'s value against the size and depth limits. To stay cheap, it measures
    only when the value's length has doubled or the step count has grown by a quarter."""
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
