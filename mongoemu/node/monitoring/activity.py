"""Running totals of what clients have done, for `serverStatus` and `top`."""

from bisect import bisect_right
from collections import Counter

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import Document

_STATEMENTS = {"insert": "documents", "update": "updates", "delete": "deletes"}
# Where mongod's latency buckets start, in microseconds. From 2 ms to 2 s there are twice as many.
_BUCKETS = sorted([0, *(2**n for n in range(1, 41)), *(3 * 2**n for n in range(10, 20))])
_BUCKET_ENDS = [micros / 1e6 for micros in _BUCKETS[1:]]


class Tally:
    __slots__ = ("counts", "seconds")

    def __init__(self) -> None:
        self.counts = [0] * len(_BUCKETS)  # by latency
        self.seconds = 0.0


class Activity:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.bytes_in = self.bytes_out = 0
        self.failures: Counter[str] = Counter()  # by command
        self.statements = dict.fromkeys(_STATEMENTS, 0)
        self.usage: dict[Namespace, dict[str, Tally]] = {}  # by command, for each collection
        catalog.watchers.add(lambda namespace: self.usage.pop(namespace, None))

    def record(self, name: str, namespace: Namespace, arguments: Document, seconds: float) -> None:
        """Count a finished command that has used a collection."""
        if name in _STATEMENTS:
            self.statements[name] += len(arguments.get(_STATEMENTS[name], ()))
        try:
            tally = self.usage[namespace][name]
        except KeyError:
            if self._catalog.get(namespace) is None:
                return
            tally = self.usage.setdefault(namespace, {})[name] = Tally()
        tally.counts[bisect_right(_BUCKET_ENDS, seconds)] += 1
        tally.seconds += seconds

    def total(self, namespace: Namespace, commands: set[str]) -> tuple[int, int]:
        """The microseconds that these commands took on a collection, and how many there were."""
        tallies = self._tallies(namespace, commands)
        return round(sum(t.seconds for t in tallies) * 1e6), sum(sum(t.counts) for t in tallies)

    def histogram(self, namespace: Namespace, commands: set[str]) -> dict[int, int]:
        """How many of them fell into each latency bucket that is not empty, by its start."""
        counts = map(sum, zip(*(tally.counts for tally in self._tallies(namespace, commands))))
        return {micros: count for micros, count in zip(_BUCKETS, counts) if count}

    def _tallies(self, namespace: Namespace, commands: set[str]) -> list[Tally]:
        return [tally for name, tally in self.usage.get(namespace, {}).items() if name in commands]
