"""Reads requests and definitions, with mongot's errors, which name a faulty value by its path."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NoReturn

from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.order import NATIVE_NUMBERS
from mongoemu_storage.values.types import INT32_MAX, INT32_MIN, Document

FLOAT32_MAX = 3.4028234663852886e38


def invalid(message: str) -> MongoError:
    """mongot gives its errors no code, so mongod passes them on as `UnknownError`."""
    return MongoError(codes.UnknownError, message)


def needs_hosted_model() -> MongoError:
    return unsupported("automatic embedding, which needs a hosted model")


def _listed(names: Iterable[str]) -> str:
    return f"[{', '.join(names)}]"


class Spec:
    """A value in a request or a definition, with its path there for error messages."""

    __slots__ = ("path", "value")

    def __init__(self, value: Any, path: str = "") -> None:
        self.value = value
        self.path = path

    def fail(self, problem: str) -> NoReturn:
        raise invalid(f'"{self.path}" {problem}' if self.path else problem)

    def expected(self, kind: str) -> NoReturn:
        self.fail("is required" if self.value is None else f"must be a {kind}")

    def string(self) -> str:
        return self.value if type(self.value) is str else self.expected("string")

    def nonempty_string(self) -> str:
        return self.string() or self.fail("cannot be empty")

    def nonblank_string(self) -> str:
        return self.string() if self.string().strip() else self.fail("cannot be blank")

    def boolean(self) -> bool:
        return self.value if type(self.value) is bool else self.expected("boolean")

    def document(self) -> Document:
        return self.value if type(self.value) is dict else self.expected("document")

    def choice(self, *names: str) -> str:
        name = self.string()
        return name if name in names else self.fail(f"must be one of {_listed(sorted(names))}")

    def integer(self, least: int = 0, most: int | None = None) -> int:
        """A 32-bit integer. Without `most`, `least` is 0 or 1."""
        value = self.value
        if type(value) not in NATIVE_NUMBERS:
            self.expected("integer")
        if value > INT32_MAX or value < INT32_MIN:
            self.fail(f"{'over' if value > 0 else 'under'}flowed, must fit in a 32 bit integer")
        if value % 1 != 0:
            self.fail("must be an integer")
        if most is not None and not least <= value <= most:
            self.fail(f"must be within bounds [{least}..{most}]")
        if value < least:
            self.fail("must be positive" if least else "cannot be negative")
        return int(value)

    def number(self) -> float:
        if type(self.value) not in NATIVE_NUMBERS:
            self.expected("number")
        return float(self.value) if math.isfinite(self.value) else self.fail("must be finite")

    def positive_number(self) -> float:
        return number if (number := self.number()) > 0 else self.fail("must be positive")

    def nonnegative_number(self) -> float:
        return number if (number := self.number()) >= 0 else self.fail("cannot be negative")

    def array(self, may_be_empty: bool = False) -> list[Spec]:
        if type(self.value) is not list:
            self.expected("array")
        if not self.value and not may_be_empty:
            self.fail("cannot be empty")
        return [Spec(each, f"{self.path}[{at}]") for at, each in enumerate(self.value)]

    def one_or_more(self, may_be_empty: bool = False) -> list[Spec]:
        """The elements of an array, or else the value alone."""
        return self.array(may_be_empty) if type(self.value) is list else [self]

    def child(self, name: str, value: Any) -> Spec:
        return Spec(value, f"{self.path}.{name}" if self.path else name)

    def entries(self) -> dict[str, Spec]:
        return {name: self.child(name, value) for name, value in self.document().items()}

    def fields(self) -> Fields:
        return Fields(self)


class Fields:
    """A document's fields; null counts as absent. A `with` block ends by refusing unread fields."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.document = spec.document()
        self._known: set[str] = set()

    def __enter__(self) -> Fields:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            self.refuse_unknown()

    def __getitem__(self, name: str) -> Spec:
        """A required field. Its value may be null, which most readers then refuse."""
        spec = self.get(name, None)
        return spec if name in self.document else spec.fail("is required")

    def fail(self, problem: str) -> NoReturn:
        self.spec.fail(problem)

    def refuse_unknown(self) -> None:
        if unknown := [f'"{name}"' for name in self.document if name not in self._known]:
            what = f"field {unknown[0]}" if len(unknown) == 1 else f"fields {_listed(unknown)}"
            self.fail(f"unrecognized {what}")

    def get(self, name: str, default: Any) -> Spec:
        self._known.add(name)
        value = self.document.get(name)
        return self.spec.child(name, default if value is None else value)

    def optional(self, name: str) -> Spec | None:
        self._known.add(name)
        return None if self.document.get(name) is None else self[name]

    def name(self, name: str) -> str | None:
        """An optional string that is not empty."""
        return spec.nonempty_string() if (spec := self.optional(name)) else None

    def flag(self, name: str, default: bool = False) -> bool:
        return self.get(name, default).boolean()

    def array(self, name: str) -> list[Spec]:
        return self.get(name, []).array(may_be_empty=True)

    def at_most_one(self, *names: str) -> str | None:
        present = self._present(names)
        if len(present) > 1:
            self.fail(f"at most one of {_listed(names)} may be present")
        return present[0] if present else None

    def exactly_one(self, *names: str) -> str:
        present = self._present(names)
        if not present:
            self.fail(f"one of {_listed(names)} must be present")
        if len(present) > 1:
            self.fail(f"only one of {_listed(names)} may be present")
        return present[0]

    def at_least_one(self, *names: str) -> list[str]:
        present = self._present(names)
        return present or self.fail(f"at least one of {_listed(names)} must be present")

    def _present(self, names: tuple[str, ...]) -> list[str]:
        self._known.update(names)
        return [name for name in names if self.document.get(name) is not None]
