"""Window functions of a row's place in the order: the ranks, `$documentNumber` and `$shift`."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any

from mongoemu.query.accumulators.keys import sort_keys
from mongoemu.query.expressions import Constant, compile_constant
from mongoemu.query.expressions.tree import Call
from mongoemu.query.numbers import exact_int
from mongoemu.query.paths import with_nested_field
from mongoemu.query.windows.registry import (
    Column,
    Scope,
    WindowFunction,
    refuse_other_fields,
    window_function,
)
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, Document


def _ranks(keys: Column) -> Iterator[int]:
    rank = 1
    for _, tied in groupby(keys):
        ranks = [rank for _ in tied]
        yield from ranks
        rank += len(ranks)


def _dense_ranks(keys: Column) -> Iterator[int]:
    return (rank for rank, (_, tied) in enumerate(groupby(keys), 1) for _ in tied)


def _rank_keys(scope: Scope, documents: list[Document]) -> list[Any]:
    """Keys that decide ties in rank. Here mongod reads the path as an expression."""
    ((field, _),) = scope.sort.fields
    ties_by = scope.context.profile.rank_ties_by
    if ties_by == "value" and not field.startswith("$"):
        values = scope.compile(f"${field}").column(documents)
        return [value is MISSING or order_key(value, scope.context.collator) for value in values]
    if "." in field and ties_by == "path":
        path, values = tuple(field.split(".")), scope.compile(f"${field}").column(documents)
        documents = [with_nested_field({}, path, value) for value in values]
    return sort_keys(scope.sort, scope.context.collator, documents)


@window_function("$rank", "$denseRank", "$documentNumber")
def _parse_rank(name: str, spec: Document, scope: Scope) -> WindowFunction:
    if len(spec) != 1:
        raise MongoError(5371601, "Rank style window functions take no other arguments")
    if spec[name] != {}:
        raise MongoError(5371603, f"{name} must be specified with '{{}}' as the value")
    if not scope.sorts_by_one:
        raise MongoError(
            5371602,
            f"{name} must be specified with a top level sortBy expression with exactly one element",
        )
    if name == "$documentNumber":
        return WindowFunction(lambda rows: range(1, len(rows) + 1), Constant(None))
    keys = partial(_rank_keys, scope)
    ranks = _ranks if name == "$rank" else _dense_ranks
    return WindowFunction(ranks, Call(name, (), lambda one: keys([one])[0], keys))


@window_function("$shift")
def _parse_shift(name: str, spec: Document, scope: Scope) -> WindowFunction:
    arguments = _check_shift(spec[name])
    default = compile_constant(arguments.get("default"), scope.context)
    if default is None:
        raise failed_to_parse("'$shift:default' expression must yield a constant value.")
    offset = exact_int(arguments["by"])
    if offset is None:
        found = render(arguments["by"])
        raise failed_to_parse(f"'$shift:by' field must be an integer, but found  by: {found}")
    if "window" in spec:
        raise failed_to_parse("$shift does not accept a 'window' field")
    refuse_other_fields(name, spec)
    if not scope.is_sorted:
        raise failed_to_parse("'$shift' requires a sortBy")

    def run(column: Column) -> Iterator[Any]:
        for row in range(offset, len(column) + offset):
            value = column[row] if 0 <= row < len(column) else MISSING
            yield default.value if value is MISSING else value

    return WindowFunction(run, scope.compile(arguments["output"]), ahead=max(offset, 0))


def _check_shift(arguments: Any) -> Document:
    if type(arguments) is not dict:
        raise failed_to_parse("Argument to $shift must be an object")
    if not arguments.keys() <= {"output", "by", "default"}:
        raise failed_to_parse("Unknown argument in $shift")
    if "output" not in arguments:
        raise failed_to_parse("$shift requires an 'output' expression.")
    if "by" not in arguments:
        raise failed_to_parse("$shift requires 'by' as an integer value.")
    return arguments
