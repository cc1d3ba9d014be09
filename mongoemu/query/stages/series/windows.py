"""`$setWindowFields`: sort, divide into partitions, and add each window function's column."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from itertools import chain, combinations, islice
from operator import is_not
from typing import Any

from mongoemu.query.accumulators.keys import equality_keys
from mongoemu.query.context import Context, Variable
from mongoemu.query.expressions import Constant, Expression, FieldPath, compile_expression
from mongoemu.query.fields import OBJECT, Fields, anything
from mongoemu.query.paths import Path, before_position, parse_field_path
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import BATCH_SIZE, Batches, Stage, in_batches, transformed
from mongoemu.query.projections import compile_add_fields
from mongoemu.query.sorting import ascending
from mongoemu.query.stages.series.partitioning import stage_options
from mongoemu.query.windows import Scope, WindowFunction, compile_window_function
from mongoemu.query.windows.registry import PAUSE
from mongoemu_storage.values.columns import missing_as_null
from mongoemu_storage.values.errors import MongoError, type_mismatch
from mongoemu_storage.values.order import Key, order_key
from mongoemu_storage.values.types import MISSING, Document

_OPTIONS = Fields({"partitionBy": anything, "sortBy": OBJECT, "output": OBJECT}, ("output",))
_ROWS_AT_ONCE = BATCH_SIZE // 2

_Partitions = tuple[list[list[Document]], bool]
Writer = Callable[[list[Document], list[list[Any]]], list[Document]]
"""Copies the documents, adding an output field from each column."""


class _WindowStage(Stage):
    holds = "partition"

    def __init__(
        self, partition_by: Expression, scope: Scope, functions: dict[str, WindowFunction]
    ) -> None:
        self._partition_by = partition_by
        self._sort = scope.sort
        self._collator = scope.context.collator
        self._functions = list(functions.values())
        self._write = _writer(list(functions), scope.context)
        self.written = [tuple(field.split(".")) for field in functions]
        self.sorts = bool(self._sort.fields) or type(partition_by) is not Constant
        if type(partition_by) is FieldPath:
            self.sorts_by = [(".".join(partition_by.path), 1), *self._sort.fields]
        elif type(partition_by) is Constant:
            self.sorts_by = self._sort.fields

    def needs(self) -> set[Path]:
        operands = [operand for function in self._functions for operand in function.operands]
        sorted_by = [before_position(path) for path, _ in self._sort.fields]
        entered = [path[:1] for path in self.written if len(path) > 1]
        return {*sorted_by, *entered}.union(*(e.paths() for e in (self._partition_by, *operands)))

    def run(self, batches: Batches) -> Batches:
        if self._sort.fields:
            batches = self._sort.batches(batches, lambda documents: documents)
        partitions, meets_array = yield from self._partition(batches)
        documents = list(chain.from_iterable(partitions))
        results = []
        for function in self._functions:
            columns, failure = yield from _operand_columns(function, documents)
            results.append(
                chain.from_iterable(_by_partition(function, columns, partitions, failure))
            )
        for start in range(0, len(documents), _ROWS_AT_ONCE):
            batch = documents[start : start + _ROWS_AT_ONCE]
            failure = None
            taken: list[list[Any]] = [[] for _ in results]
            for result, values in zip(results, taken):
                try:
                    yield from _take(result, len(batch), values)
                except MongoError as error:  # mongod still returns the documents before it
                    batch, failure = batch[: len(values)], error
            # mongod reads one document ahead, so an array key fails before the last result.
            yield self._write(batch[: len(documents) - meets_array - start], taken)
            if failure is not None:
                raise failure
        if meets_array:
            raise _array_refusal()

    def _partition(self, batches: Batches) -> Generator[list[Document], None, _Partitions]:
        """The partitions in key order, up to where the first array key (an error) would sort."""
        arrays: list[Key] = []
        members: defaultdict[Any, list[Document]] = defaultdict(list)
        values: dict[Any, Any] = {}
        for documents in batches:
            column = missing_as_null(self._partition_by.column(documents))
            if list in map(type, column):
                arrays += (self._lowest(value) for value in column if type(value) is list)
            keys = equality_keys(column, self._collator)
            values.update(zip(keys, column))
            deque(map(list.append, map(members.__getitem__, keys), documents), 0)
            yield []
        partitions: list[list[Document]] = []
        for ordered in ascending(list(values.values()), self._collator):
            if arrays:
                stop = min(arrays)
                ordered = [v for v in ordered if type(v) is not list and self._lowest([v]) < stop]
            partitions += map(members.pop, equality_keys(ordered, self._collator))
            yield []
        return partitions, bool(arrays)

    def _lowest(self, array: list[Any]) -> Key:
        return min(order_key(value, self._collator) for value in array or [None])


def _operand_columns(
    function: WindowFunction, documents: list[Document]
) -> Generator[list[Document], None, tuple[list[list[Any]], MongoError | None]]:
    """The operands' columns up to the first document on which one fails, and that error or None."""
    columns: list[list[Any]] = [[] for _ in function.operands]

    def evaluate(batch: list[Document]) -> list[Document]:
        for column, values in zip(columns, [each.column(batch) for each in function.operands]):
            column += values
        return []

    try:
        yield from transformed(evaluate, in_batches(documents))
    except MongoError as error:
        return columns, error
    return columns, None


def _by_partition(
    function: WindowFunction,
    columns: list[list[Any]],
    partitions: list[list[Document]],
    failure: MongoError | None,
) -> Iterator[Iterable[Any]]:
    stop, known = 0, len(columns[0])
    for partition in partitions:
        start, stop = stop, stop + len(partition)
        own = [column[start:stop] for column in columns]
        if failure is not None and stop > known:
            if function.ahead is not None and (unaffected := known - start - function.ahead) > 0:
                yield islice(filter(partial(is_not, PAUSE), function.run(*own)), unaffected)
            raise failure
        yield function.run(*own)


def _take(results: Iterator[Any], count: int, values: list[Any]) -> Batches:
    while True:
        values += islice(iter(results.__next__, PAUSE), count - len(values))
        if len(values) == count:
            return
        yield []


def _array_refusal() -> MongoError:
    return type_mismatch("An expression used to partition cannot evaluate to value of type array")


def _writer(fields: list[str], context: Context) -> Writer:
    if any("." in field for field in fields):
        return _nested_writer(fields, context)

    def write(documents: list[Document], columns: list[list[Any]]) -> list[Document]:
        copies = list(map(dict.copy, documents))
        for field, column in zip(fields, columns):
            for copy, value in zip(copies, column):
                if value is MISSING:
                    copy.pop(field, None)
                else:
                    copy[field] = value
        return copies

    return write


def _nested_writer(fields: list[str], context: Context) -> Writer:
    """A writer for dotted output fields, which pass through arrays as in `$addFields`."""
    variables = {f"output{number}": Variable() for number in range(len(fields))}
    spec = {field: f"$${name}" for field, name in zip(fields, variables)}
    add_fields = compile_add_fields(spec, context.scope(variables), "$setWindowFields")

    def write(documents: list[Document], columns: list[list[Any]]) -> list[Document]:
        results = []
        for document, *values in zip(documents, *columns):
            for variable, value in zip(variables.values(), values):
                variable.value = value
            results += add_fields([document])
        return results

    return write


@stage("$setWindowFields", shown_as="$_internalSetWindowFields")
def _set_window_fields(spec: Any, context: Context) -> Stage:
    options = stage_options("$setWindowFields", spec, _OPTIONS, article="the")
    folding = "Failed to optimize partitionBy expression"
    partition_by = compile_expression(options.get("partitionBy"), context, folding)
    scope = Scope(context, options.get("sortBy"))
    output = options["output"]
    for first, second in combinations([f"{field}." for field in output], 2):
        if first.startswith(second) or second.startswith(first):
            message = "$setWindowFields 'output' specification contains two conflicting paths"
            raise MongoError(6307900, message)
    functions = {}
    for field, item in output.items():
        functions[field] = compile_window_function(field, item, scope)
        parse_field_path(field)
    if type(partition_by) is Constant and type(partition_by.value) is list:
        raise _array_refusal()
    return _WindowStage(partition_by, scope, functions)
