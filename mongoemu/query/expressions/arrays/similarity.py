"""The similarity of two vectors: cosine, dot product and Euclidean distance."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any

from bson import Binary, Decimal128

from mongoemu.query.context import Context
from mongoemu.query.expressions.parser import parse
from mongoemu.query.expressions.registry import call, special
from mongoemu.query.expressions.tree import Expression
from mongoemu.query.expressions.types.binary_numbers import VECTOR_SUBTYPE, unpack_vector
from mongoemu.query.numbers import as_double
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import NUMBER_TYPES, type_name

_Matrix = Any  # numpy's, with a vector in each row
_PLAIN_TYPES = (NUMBER_TYPES | {bool}) - {Decimal128}


def _dot(left: _Matrix, right: _Matrix) -> Any:
    """Each row's dot product, summed left to right as in mongod: numpy's sum rounds differently."""
    products = left * right
    return (products.cumsum(axis=1)[:, -1] if products.size else products.sum(axis=1)) + 0.0


def _cosine(left: _Matrix, right: _Matrix) -> Any:
    lengths = _dot(left, left) ** 0.5 * _dot(right, right) ** 0.5
    cosines = _dot(left, right) / lengths
    cosines[lengths == 0] = 0.0
    return cosines


def _distance(left: _Matrix, right: _Matrix) -> Any:
    differences = left - right
    return _dot(differences, differences) ** 0.5


# Each operator's measure, and the score that it makes of that.
_MEASURES: dict[str, tuple[Callable[[_Matrix, _Matrix], Any], Callable[[Any], Any]]] = {
    "$similarityCosine": (_cosine, lambda cosines: (1 + cosines) / 2),
    "$similarityDotProduct": (_dot, lambda products: (1 + products) / 2),
    "$similarityEuclidean": (_distance, lambda distances: 1 / (1 + distances)),
}


def _measured(op: str, scores: bool, *columns: list[list[Any]]) -> list[float]:
    import numpy

    measure, to_scores = _MEASURES[op]
    with numpy.errstate(all="ignore"):
        values = measure(*(numpy.array(column, float) for column in columns))
        results: list[float] = (to_scores(values) if scores else values).tolist()
    return results


def _elements(op: str, vector: Any) -> list[Any]:
    if type(vector) is list:
        return vector
    if type(vector) is not Binary or vector.subtype != VECTOR_SUBTYPE:
        expected = "must be arrays or binData vectors"
        message = f"Arguments to {op} {expected}, but found type: {type_name(vector)}"
        raise MongoError(10413200, message)
    return unpack_vector("<", vector)


def _of_pair(op: str, scores: bool, *vectors: Any) -> float:
    left, right = (_elements(op, vector) for vector in vectors)
    if len(left) != len(right):
        raise MongoError(
            10413202,
            f"Arguments to {op} must be the same size, but the first is of size {len(left)} "
            f"and the second is of size {len(right)}",
        )
    for code, place, elements in ((10413203, "first", left), (10413204, "second", right)):
        if not set(map(type, elements)) <= NUMBER_TYPES | {bool}:
            message = f"All elements in the {place} argument to {op} must be numeric or boolean"
            raise MongoError(code, message)
    return _measured(op, scores, [list(map(as_double, left))], [list(map(as_double, right))])[0]


def _of_columns(op: str, scores: bool, *columns: list[Any]) -> list[float] | None:
    """The similarities for a batch. A column that repeats one query vector is converted once."""
    if not all(kinds_of(column) <= {list, Binary} for column in columns):
        return None
    distinct = [c[:1] if all(vector is c[0] for vector in c) else c for c in columns]
    left, right = ([_elements(op, vector) for vector in column] for column in distinct)
    if len(set(map(len, left + right))) > 1:
        return None
    if not set(map(type, chain.from_iterable(left + right))) <= _PLAIN_TYPES:
        return None
    results = _measured(op, scores, left, right)
    return results * (len(columns[0]) // len(results))


def _parse(op: str, spec: Any, context: Context) -> Expression:
    if type(spec) is list:
        spec = {"vectors": spec}
    if type(spec) is not dict:
        message = f"{op} only supports an object or array as an argument, but found"
        raise MongoError(10413208, message + type_name(spec))
    operands = []
    for name, value in spec.items():
        if name == "vectors":
            if type(value) is not list:
                message = f"vectors must be an array of expressions, but found {type_name(value)}"
                raise MongoError(10413205, message)
            operands = [parse(item, context) for item in value]
        elif name != "score":
            raise MongoError(10413207, f"{op} found an unknown argument: {name}")
        elif type(value) is not bool:
            raise MongoError(10413206, "score must be a boolean, but found object")
    if len(operands) != 2:
        raise MongoError(10413209, f"{op} requires exactly two vectors")
    scores = spec.get("score", False)
    one, many = partial(_of_pair, op, scores), partial(_of_columns, op, scores)
    return call(op, one, operands, null=True, fold=False, columnwise=many)


for _name in _MEASURES:
    special(_name, since="8.3")(partial(_parse, _name))
