"""The values of one field across a batch of documents.

Documents lie all over memory, so reaching a field in each costs far more than testing it. A
`Column` keeps the columns that lie within it, and so a page's fields are reached only once.
"""

from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import wraps
from itertools import accumulate
from operator import countOf, itemgetter
from typing import Any, TypeVar, cast

from bson import Decimal128

from mongoemu_storage.values.decimals import from_decimal128, from_decimal128s
from mongoemu_storage.values.types import MISSING

_Function = TypeVar("_Function", bound=Callable[..., Any])
_MOST_KEPT = 32
_NO_FIELDS: dict[str, Any] = {}
_SAMPLED_SHAPES = 8
_SAMPLE, _MOST_DISTINCT = 48, 43


class Column(list[Any]):
    """A shared list of stored values. Never change it, or store it as an array in a document."""

    __slots__ = ("is_compact", "parts")

    def __init__(self, values: Iterable[Any]) -> None:
        super().__init__(values)
        self.parts: dict[tuple[Any, ...], Any] = {}
        self.is_compact = False

    def compact(self) -> None:
        """Make equal strings one object, so that later scans touch far less memory."""
        self.is_compact = True
        if repeats_strings(self):
            known: dict[str, str] = {}
            self[:] = map(known.setdefault, self, self)


def repeats_strings(values: list[Any]) -> bool:
    """Whether the values are all strings, and many of them are equal."""
    sample = values[:_SAMPLE]
    repeats = set(map(type, sample)) == {str} and len(set(sample)) <= _MOST_DISTINCT
    return repeats and kinds_of(values) == {str}


def kept_by_columns(take_part: _Function) -> _Function:
    @wraps(take_part)
    def take(values: list[Any], *name: str) -> Any:
        if type(values) is not Column:
            return take_part(values, *name)
        part = values.parts.get(key := (take, name))
        if part is None:
            if len(values.parts) == _MOST_KEPT:
                values.parts.clear()
            part = take_part(values, *name)
            part = values.parts[key] = Column(part) if type(part) is list else part
        elif type(part) is Column and not part.is_compact:
            part.compact()  # only now, since a page that is soon written to would not repay it
        return part

    return cast(_Function, take)


@kept_by_columns
def shapes_of(documents: list[Any]) -> set[tuple[str, ...]]:
    """Each sequence of field names that occurs."""
    sampled = set(map(tuple, documents[:_SAMPLED_SHAPES]))
    if len(sampled) == 1 and countOf(map(tuple, documents), *sampled) == len(documents):
        return sampled
    return set(map(tuple, documents))


@kept_by_columns
def kinds_of(values: list[Any]) -> set[type]:
    """The exact types among the values."""
    if values and countOf(map(type, values), first := type(values[0])) == len(values):
        return {first}
    return set(map(type, values))


@kept_by_columns
def field_of(values: list[Any], name: str) -> list[Any]:
    """Each value's field of this name; `MISSING` where it is absent or the value is no object."""
    try:
        return list(map(itemgetter(name), values))
    except (KeyError, TypeError):
        return [value.get(name, MISSING) if type(value) is dict else MISSING for value in values]


def with_known_fields(documents: list[Any], fields: dict[str, list[Any]]) -> list[Any]:
    """New documents, whose values in these fields are at hand and need not be reached again."""
    kept = {
        (field_of, (name,)): values for name, values in fields.items() if type(values) is Column
    }
    if not kept:
        return documents
    column = Column(documents)
    column.parts.update(kept)
    return column


@kept_by_columns
def with_native_decimals(values: list[Any]) -> list[Any]:
    """The values with each decimal128 as a `Decimal`, except NaN, which Python cannot order."""
    if kinds_of(values) == {Decimal128}:
        numbers = from_decimal128s(values)
        if not any(map(Decimal.is_nan, numbers)):
            return numbers
    return [
        number if type(v) is Decimal128 and not (number := from_decimal128(v)).is_nan() else v
        for v in values
    ]


@kept_by_columns
def as_arrays(values: list[Any]) -> list[Any]:
    """Wrap each value that is not an array in an array of one element."""
    return [value if type(value) is list else (value,) for value in values]


@kept_by_columns
def as_filled_arrays(values: list[Any]) -> list[Any]:
    """Like `as_arrays`, with `MISSING` as the one element of each empty array."""
    return [(value or (MISSING,)) if type(value) is list else (value,) for value in values]


@kept_by_columns
def only_arrays(values: list[Any]) -> list[Any]:
    """An empty array in the place of each value that is not an array."""
    return [value if type(value) is list else () for value in values]


@kept_by_columns
def as_object_arrays(values: list[Any]) -> list[Any]:
    """Like `as_arrays`, with an empty object in the place of each scalar."""
    return [v if type(v) is list else (v if type(v) is dict else _NO_FIELDS,) for v in values]


@kept_by_columns
def elements_of(arrays: list[Any]) -> list[Any]:
    elements: list[Any] = []
    for array in arrays:
        elements += array
    return elements


@kept_by_columns
def ends_of(arrays: list[Any]) -> list[int]:
    """The offset at which each array ends in the list that `elements_of` gives."""
    return list(accumulate(map(len, arrays)))


def missing_as_null(values: list[Any]) -> list[Any]:
    return [None if value is MISSING else value for value in values]
