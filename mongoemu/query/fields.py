"""Typed, named fields of commands, stages and options, checked with the errors of mongod's IDL."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from mongoemu.versions import Span
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, type_mismatch
from mongoemu_storage.values.types import (
    INT32_MAX,
    INT32_MIN,
    INT64_MAX,
    NUMBER_TYPES,
    TYPE_NAMES,
    UNDEFINED,
    Document,
    binary_subtype,
    clamped_long,
    is_true,
    type_name,
)

Kind = Callable[[Any, str], Any]
"""A field's validator: takes the value and its path for errors, and returns the parsed value."""

_SUBTYPES = ("general", "function", "byte(deprecated)", "UUID(deprecated)", "UUID", "MD5")
NUMBER_NAMES = ("long", "int", "decimal", "double")


def wrong_type(value: Any, path: str, expected: str) -> MongoError:
    """mongod's TypeMismatch error. `expected` is a type name, a comma-separated list, or empty."""
    wanted = f"type '{expected}'" if expected.isalpha() else f"types '[{expected}']"
    message = f"BSON field '{path}' is the wrong type '{type_name(value)}', expected {wanted}"
    return type_mismatch(message)


def passing(*types: type) -> Callable[[Kind], Kind]:
    """Declare that the validator accepts these types unchanged, so that it can be skipped."""

    def declare(kind: Kind) -> Kind:
        kind.passing = frozenset(types)  # type: ignore[attr-defined]
        return kind

    return declare


def sees_null(kind: Kind) -> Kind:
    """Declare that the validator is called for null too. Otherwise a null counts as absent."""
    kind.sees_null = True  # type: ignore[attr-defined]
    return kind


class Dated:
    """A field that only some MongoDB versions have; see `Fields.in_version`.

    In other versions it is an unknown field, or is validated by `otherwise`.
    """

    def __init__(
        self,
        kind: Kind,
        since: str | None = None,
        until: str | None = None,
        otherwise: Kind | None = None,
    ) -> None:
        self.kind, self.span, self.otherwise = kind, Span(since, until), otherwise

    def __call__(self, value: Any, path: str) -> Any:
        return self.kind(value, path)


def _in_version(kind: Kind | None, version: str) -> Kind | None:
    if isinstance(kind, Dated):
        return _in_version(kind.kind if version in kind.span else kind.otherwise, version)
    if isinstance(kind, Fields):
        return kind.in_version(version)
    if (inner := getattr(kind, "inner", None)) is None:
        return kind
    remake: Callable[[Kind | None], Kind] = kind.remake  # type: ignore[union-attr]
    remade = remake(_in_version(inner, version))
    if version in getattr(kind, "refuses_null", ()):
        return _refusing_null(remade)
    return remade


def _refusing_null(kind: Kind) -> Kind:
    def check(value: Any, path: str) -> Any:
        if value is None or value is UNDEFINED:
            name = path.rpartition(".")[2]
            raise MongoError(10065, f"invalid parameter: expected an object ({name})")
        return kind(value, path)

    vars(check).update(vars(kind))
    return sees_null(check)


def around(inner: Kind, remake: Callable[[Kind], Kind]) -> Callable[[Kind], Kind]:
    """Declare that a validator wraps `inner`, so that `remake` can rebuild it for each version."""

    def declare(kind: Kind) -> Kind:
        vars(kind).update(inner=inner, remake=remake)
        return kind

    return declare


def of_type(*names: str) -> Kind:
    types = frozenset(kind for kind, name in TYPE_NAMES.items() if name in names)

    def check(value: Any, path: str) -> Any:
        if type(value) not in types:
            raise wrong_type(value, path, ", ".join(names))
        return value

    return passing(*types)(check)


STRING = of_type("string")
OBJECT = of_type("object")
ARRAY = of_type("array")
BOOL = of_type("bool")
INT = of_type("int")
LONG = of_type("long")
TIMESTAMP = of_type("timestamp")
BINARY = of_type("binData")
NUMBER = of_type(*NUMBER_NAMES)


@passing(*TYPE_NAMES)
def anything(value: Any, _: str) -> Any:
    return value


@passing(bool)
def flag(value: Any, path: str) -> bool:
    """A bool, or a number in its place."""
    if type(value) is not bool and type(value) not in NUMBER_TYPES:
        raise wrong_type(value, path, ", ".join(("bool", *NUMBER_NAMES)))
    return is_true(value)


@sees_null
@passing(bool)
def optional_bool(value: Any, path: str) -> bool:
    if type(value) is not bool:
        name = path.rpartition(".")[2]
        message = f"Field '{name}' should be a boolean value, but found: {type_name(value)}"
        raise type_mismatch(message)
    return value


def extracted(name: str, shown: str | None = None) -> Kind:
    """A validator for one type, with the older error text: "x" had the wrong type."""

    def check(value: Any, path: str) -> Any:
        if type_name(value) != name:
            raise type_mismatch(
                f'"{path.rpartition(".")[2]}" had the wrong type. '
                f"Expected {shown or name}, found {type_name(value)}"
            )
        return value

    return sees_null(check)


@passing(int)
def whole(value: Any, path: str) -> int:
    return value if type(value) is int else clamped_long(NUMBER(value, path))


@passing(int)
def int32(value: Any, path: str) -> int:
    return min(max(whole(value, path), INT32_MIN), INT32_MAX)


def bounded(lowest: int, highest: int = INT64_MAX, kind: Kind = whole) -> Kind:
    def check(value: Any, path: str) -> int:
        number: int = value if type(value) is int else kind(value, path)
        if lowest <= number <= highest:
            return number
        bound = f">= {lowest}" if number < lowest else f"<= {highest}"
        name = path.rpartition(".")[2]
        raise bad_value(f"BSON field '{name}' value must be {bound}, actual value '{number}'")

    return check


NON_NEGATIVE = bounded(0)


def uuid(value: Any, path: str) -> Any:
    if (subtype := binary_subtype(BINARY(value, path))) != 4:
        name = _SUBTYPES[subtype] if subtype < len(_SUBTYPES) else "Custom"
        message = f"BSON field '{path}' is the wrong binData type '{name}', expected type 'UUID'"
        raise type_mismatch(message)
    if len(value) != 16:
        raise MongoError(
            codes.InvalidUUID, "uuid must be a 16-byte binary field with UUID (4) subtype"
        )
    return value


def one_of(*choices: str) -> Kind:
    def check(value: Any, path: str) -> Any:
        if STRING(value, path) not in choices:
            raise bad_value(f"Enumeration value '{value}' for field '{path}' is not a valid value.")
        return value

    return check


def array_of(kind: Kind, numbered: bool = True) -> Kind:
    """An array's validator, which drops nulls. Unless `numbered`, errors omit objects' indexes."""

    @around(kind, lambda inner: array_of(inner, numbered))
    def check(value: Any, path: str) -> list[Any]:
        if not numbered and type(value) is list and len(value) == 1 and type(value[0]) is dict:
            return [kind(value[0], path)]
        return [
            kind(item, f"{path}.{index}" if numbered or type(item) is not dict else path)
            for index, item in enumerate(ARRAY(value, path))
            if item is not None and item is not UNDEFINED
        ]

    vars(check)["refuses_null"] = Span(until="8.0")  # later, a null array is an absent one
    return check


_MOST_SHAPES = 256


class Fields:
    """The fields that a document may have. It is itself a `Kind`, so that they nest."""

    def __init__(
        self,
        kinds: Mapping[str, Kind],
        required: Collection[str] = (),
        allow_unknown: bool | Span = False,
    ) -> None:
        self.kinds = dict(kinds)
        # For each shape (names and types) seen to be valid, the fields that need checking.
        self._valid_shapes: dict[tuple[object, ...], list[tuple[str, Kind, str]]] = {}
        self.required = required
        self.allow_unknown = allow_unknown
        self._by_version: dict[str, Fields] = {}

    def in_version(self, version: str) -> "Fields":
        """These fields, and those nested in them, as one version of MongoDB has them."""
        if (fields := self._by_version.get(version)) is None:
            kinds = {name: _in_version(kind, version) for name, kind in self.kinds.items()}
            known = {name: kind for name, kind in kinds.items() if kind is not None}
            required = [name for name in self.required if name in known or name not in kinds]
            span = self.allow_unknown
            lenient = version in span if isinstance(span, Span) else span
            fields = self._by_version[version] = Fields(known, required, lenient)
        return fields

    def __call__(self, value: Any, path: str) -> Document:
        """The checked fields. A null counts as absent, but for `anything` and `sees_null`."""
        if type(value) is not dict:
            raise wrong_type(value, path, "object")
        shape = (path, *value, *map(type, value.values()))
        checked = value.copy()
        if (to_check := self._valid_shapes.get(shape)) is not None:
            for name, check, inner_path in to_check:
                checked[name] = check(checked[name], inner_path)
            return checked
        to_check = []
        for name, item in value.items():
            if type(name) is not str and (item is None or value.get(str(name), False) is None):
                del checked[name]  # a field may be repeated if one of the two is null
                if item is None:
                    continue
                name = str(name)
                checked[name] = item
            kind = self.kinds.get(name)
            if kind is None:
                self._refuse_unknown(name, path)
            elif type(item) in getattr(kind, "passing", ()):
                continue
            elif (item is None or item is UNDEFINED) and not hasattr(kind, "sees_null"):
                del checked[name]
            else:
                checked[name] = kind(item, f"{path}.{name}")
                to_check.append((name, kind, f"{path}.{name}"))
        for name in self.required:
            if name not in checked:
                message = f"BSON field '{path}.{name}' is missing but a required field"
                raise MongoError(codes.IDLFailedToParse, message)
        is_plain = len(checked) == len(value) and self.kinds.keys() >= value.keys()
        if is_plain and len(self._valid_shapes) < _MOST_SHAPES:
            self._valid_shapes[shape] = to_check
        return checked

    def _refuse_unknown(self, name: str, path: str) -> None:
        if type(name) is not str and str(name) in self.kinds:
            raise MongoError(
                codes.IDLDuplicateField, f"BSON field '{path}.{name}' is a duplicate field"
            )
        if not self.allow_unknown:
            shown = f"{path}.{name}" if name else path
            raise MongoError(codes.IDLUnknownField, f"BSON field '{shown}' is an unknown field.")
