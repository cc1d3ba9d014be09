"""Files of Extended JSON: an array of documents, or one document after another."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn

from bson import json_util
from bson.codec_options import DatetimeConversion
from bson.errors import BSONError

from mongoemu.launch.seeding.steps import Step, inserts, load_error, read_text
from mongoemu.node.settings import announce
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import (
    INT32_MAX,
    INT32_MIN,
    INT64_MAX,
    INT64_MIN,
    UNDEFINED,
    DBPointer,
    Document,
    Symbol,
    type_name,
)

_OPTIONS = json_util.JSONOptions(datetime_conversion=DatetimeConversion.DATETIME_MS)
_BAD_VALUE = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, BSONError)
_past_space = re.compile(r"[ \t\r\n]*").match


def _whole(text: str, lowest: int = INT64_MIN, highest: int = INT64_MAX) -> int:
    if not lowest <= (number := int(text)) <= highest:
        raise ValueError(f"{number} does not fit in {highest.bit_length() + 1} bits")
    return number


def _date(text: str) -> datetime:
    date = datetime.fromisoformat(text)
    return date if date.tzinfo is None else date.astimezone(UTC).replace(tzinfo=None)


# The types that bson's own reader would change or round.
_READERS: dict[str, Callable[[Any], Any]] = {
    "$undefined": lambda _: UNDEFINED,
    "$symbol": lambda text: Symbol(str(text)),
    "$dbPointer": lambda pointer: DBPointer(pointer["$ref"], pointer["$id"]),
    "$numberInt": lambda text: _whole(str(text), INT32_MIN, INT32_MAX),
}


def _object(pairs: list[tuple[str, Any]]) -> Any:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"the field {max(names, key=names.count)!r} is given twice")
    if not pairs or not pairs[0][0].startswith("$") or "$ref" in fields:
        return fields
    name, value = pairs[0]
    try:
        if len(pairs) == 1 and name in _READERS:
            return _READERS[name](value)
        if len(pairs) == 1 and name == "$date" and type(value) is str:
            return _date(value)
        if "$regex" in fields and fields.keys() != {"$regex", "$options"}:
            return fields  # the query operator
        return json_util.object_hook(fields, _OPTIONS)
    except _BAD_VALUE:
        raise ValueError(f"{value!r:.80} is not a valid {name}") from None


def _syntax_problem(error: json.JSONDecodeError) -> str:
    before, found = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 12]
    if found.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if found.startswith(("}", "]")) and before.endswith(","):
        return f"JSON allows no comma before the '{found[0]}' at column {error.colno}"
    if found.startswith(("ObjectId(", "ISODate(", "Number", "UUID(", "new ")):
        return 'this is shell syntax; write Extended JSON, such as {"$oid": "..."}'
    shown = repr(found.partition("\n")[0]) if found else "the end of the file"
    return f"{error.msg.removesuffix(' at')} at column {error.colno}, found {shown}"


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._text = read_text(path)
        self._decode = json.JSONDecoder(object_pairs_hook=_object, parse_int=_whole).raw_decode
        self._at = 0
        self._line = 1

    def documents(self) -> Iterator[tuple[str, Document]]:
        if not self._peek():
            announce(f"{self._path} is empty")
        while next_character := self._peek():
            if next_character == "[":
                yield from self._array()
            else:
                yield self._document()

    def _array(self) -> Iterator[tuple[str, Document]]:
        self._move(self._at + 1)
        while self._peek() != "]":
            yield self._document()
            if self._peek() == ",":
                self._move(self._at + 1)
            elif self._peek() != "]":
                self._fail("expected ',' or ']'")
        self._move(self._at + 1)

    def _document(self) -> tuple[str, Document]:
        place = self._place
        try:
            value, end = self._decode(self._text, self._at)
        except json.JSONDecodeError as error:
            self._move(error.pos)
            self._fail(_syntax_problem(error))
        except ValueError as error:
            self._fail(error)
        except RecursionError:
            self._fail("the document is nested too deeply")
        if type(value) is not dict:
            self._fail(f"expected a document, not a value of type {type_name(value)}")
        self._move(end)
        return place, value

    @property
    def _place(self) -> str:
        return f"{self._path}, line {self._line}"

    def _peek(self) -> str:
        if space := _past_space(self._text, self._at):
            self._move(space.end())
        return self._text[self._at : self._at + 1]

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _fail(self, problem: object) -> NoReturn:
        raise load_error(self._place, problem) from None


def read_documents(path: Path) -> Iterator[tuple[str, Document]]:
    """The documents of a file, each with its position for error messages."""
    return _Reader(path).documents()


def _encoded(path: Path) -> Iterator[tuple[str, bytes]]:
    for place, document in read_documents(path):
        try:
            raw = codec.encode(document)
        except (MongoError, RecursionError, *_BAD_VALUE) as error:
            raise load_error(place, f"the document cannot be stored as BSON: {error}") from None
        yield place, raw


def json_steps(path: Path, namespace: Namespace) -> Iterator[Step]:
    return inserts(path, namespace, _encoded(path))
