"""Tables whose entries say in which versions they exist."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

Entry = TypeVar("Entry")
Decorated = TypeVar("Decorated")


class Span(NamedTuple):
    """A range of versions, which includes `since` and excludes `until`."""

    since: str | None = None
    until: str | None = None

    def __contains__(self, version: object) -> bool:
        number = _number(str(version))
        return (self.since is None or _number(self.since) <= number) and (
            self.until is None or number < _number(self.until)
        )


ALWAYS = Span()


def _number(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


class Registry(dict[str, Entry]):
    """Maps names to entries. `find` and `of` leave out those that a version lacks."""

    def __init__(self) -> None:
        self.spans: dict[str, Span] = {}  # only for entries that some version lacks

    def add(self, name: str, entry: Entry, span: Span = ALWAYS) -> None:
        self[name] = entry
        if span != ALWAYS:
            self.spans[name] = span

    def register(self, *names: str, **span: str) -> Callable[[Decorated], Decorated]:
        """A decorator that adds a function or class under these names. `span` is as in `Span`."""

        def decorate(entry: Decorated) -> Decorated:
            for name in names:
                self.add(name, cast(Entry, entry), Span(**span))
            return entry

        return decorate

    def find(self, name: str, version: str) -> Entry | None:
        if name in self.spans and version not in self.spans[name]:
            return None
        return self.get(name)

    def of(self, version: str) -> dict[str, Entry]:
        return {name: entry for name, entry in self.items() if self.find(name, version)}
