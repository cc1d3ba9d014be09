"""Running totals of what clients have done, for `serverStatus` and `top`."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mongoemu.node.operation import Operation
    from mongoemu_storage.catalog import Catalog
    from mongoemu_storage.namespaces import Namespace

_STATEMENTS = {"insert": "documents", "update": "updates", "delete": "deletes"}


class Tally:
    __slots__ = ("count", "seconds")

    def __init__(self) -> None:
        self.count = 0
        self.seconds = 0.0


class Activity:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.bytes_in = self.bytes_out = 0
        self.failures: Counter[str] = Counter()  # by command
        self.statements = dict.fromkeys(_STATEMENTS, 0)
        self.usage: dict[Namespace, dict[str, Tally]] = {}  # by command, for each collection
        catalog.watchers.add(lambda namespace: self.usage.pop(namespace, None))

    def record(self, operation: Operation, seconds: float) -> None:
        """Count a finished command that has used a collection."""
        name, namespace = operation.command.name, operation.locked[0]
        if name in _STATEMENTS:
            self.statements[name] += len(operation.arguments.get(_STATEMENTS[name], ()))
        try:
            tally = self.usage[namespace][name]
        except KeyError:
            if self._catalog.get(namespace) is None:
                return
            tally = self.usage.setdefault(namespace, {})[name] = Tally()
        tally.count += 1
        tally.seconds += seconds

    def record_failure(self, operation: Operation) -> None:
        self.failures[operation.command.name if hasattr(operation, "command") else "<UNKNOWN>"] += 1

    def total(self, namespace: Namespace, commands: set[str]) -> tuple[int, int]:
        """The microseconds that these commands took on a collection, and how many there were."""
        tallies = [t for name, t in self.usage.get(namespace, {}).items() if name in commands]
        return round(sum(t.seconds for t in tallies) * 1e6), sum(t.count for t in tallies)
