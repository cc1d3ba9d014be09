"""Divides documents into groups by a key, and reduces each group with accumulators.

Documents are buffered by group. A group that grows long is fed to its accumulators' states; short
groups are reduced together at the end, mostly without states. If the accumulators' inputs are
computed ahead, those are buffered instead of the document, one after the other.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from itertools import accumulate, chain, islice, pairwise, starmap
from typing import Any

from mongoemu.query.accumulators import Accumulator, State
from mongoemu.query.expressions import Constant, FieldPath
from mongoemu.query.pipeline.stage import BATCH_SIZE, Batches
from mongoemu_storage.values.types import Document

Outputs = dict[str, Accumulator]

_LONG_GROUP = 64
_MOST_WAITING = 300  # documents that a group may buffer before the input ends
_SWEEP_INTERVAL = 4000
_GROUPS_AT_ONCE = 250


def _source(name: str, output: Accumulator) -> Hashable:
    """A key that accumulators of the same field share; None for one that takes a constant."""
    argument = output.argument
    if output.needs_positions:
        return name
    if type(argument) is FieldPath and argument.path:
        return argument.path
    return None if type(argument) is Constant else name


class Groups:
    """The groups of one run of a stage. For each new key, the caller appends its `_id` to `ids`."""

    def __init__(self, outputs: Outputs, computes_ahead: bool = False) -> None:
        """Computing inputs ahead is quicker, but may meet another error first than mongod does."""
        self.ids: list[Any] = []
        self._waiting: defaultdict[Any, list[Any]] = defaultdict(list)
        self._outputs = outputs
        self._states: dict[int, list[State]] = {}  # by the group's position
        self._unswept = 0
        self._costly = any(output.argument.costly for output in outputs.values())
        self._ahead = computes_ahead and not self._costly
        self._sources = [_source(name, output) for name, output in outputs.items()]
        self._varying = dict(zip(self._sources, outputs.values()))
        self._varying.pop(None, None)
        self._width = (len(self._varying) or 1) if self._ahead else 1  # items for each document

    def add(self, keys: list[Any] | None, documents: list[Document]) -> list[Any]:
        """Give each document to its key's group, or all to one. Returns the keys that are new."""
        waiting, before = self._waiting, len(self._waiting)
        if keys is None:
            waiting[None] += self._items(documents)
        elif self._width == 1:
            deque(map(list.append, map(waiting.__getitem__, keys), *self._inputs(documents)), 0)
        else:
            rows = zip(*self._inputs(documents))
            deque(map(list.extend, map(waiting.__getitem__, keys), rows), 0)
        self._unswept += len(documents)
        return list(islice(reversed(waiting), len(waiting) - before))[::-1]

    def add_whole(self, group_id: Any, documents: list[Document]) -> None:
        self._waiting[len(self.ids)] += self._items(documents)
        self.ids.append(group_id)

    def sweep_if_due(self) -> Batches:
        if self._unswept >= _SWEEP_INTERVAL + 2 * len(self.ids):
            yield from self.sweep(_MOST_WAITING)

    def results(self) -> Batches:
        """A document for each group, in the order in which they were first seen."""
        yield from self.sweep(_LONG_GROUP)
        groups = list(self._waiting.values())
        batches = []
        for start in range(0, len(groups), _GROUPS_AT_ONCE):
            if start:
                yield []
            batches.append(self._finish(start, groups[start : start + _GROUPS_AT_ONCE]))
        yield from batches

    def sweep(self, least: int) -> Batches:
        """Feed the accumulators of each group that has at least `least` documents buffered."""
        self._unswept = fed = 0
        least, step = (1, 1) if self._costly else (least * self._width, BATCH_SIZE * self._width)
        for position, items in enumerate(self._waiting.values()):
            if len(items) < least:
                continue
            for start in range(0, len(items), step):
                self._feed(position, items[start : start + step])
                fed += min(step, len(items))
                if fed >= 4 * step:
                    fed = 0
                    yield []
            items.clear()

    def _feed(self, position: int, items: list[Any]) -> None:
        accumulators = self._outputs.values()
        if position not in self._states:
            self._states[position] = [each.start(self.ids[position]) for each in accumulators]
        for state, column in zip(self._states[position], self._columns(items)):
            state.extend(column)

    def _inputs(self, documents: list[Document]) -> list[list[Any]]:
        """The columns to buffer for these documents: their inputs, or the documents themselves."""
        if not self._ahead:
            return [documents]
        columns = [output.inputs(documents) for output in self._varying.values()]
        return columns or [[None] * len(documents)]

    def _items(self, documents: list[Document]) -> Iterable[Any]:
        columns = self._inputs(documents)
        return columns[0] if self._width == 1 else chain.from_iterable(zip(*columns))

    def _columns(self, items: list[Any]) -> Iterable[list[Any]]:
        """Each accumulator's inputs, from buffered items."""
        outputs, width = self._outputs.values(), self._width
        if not self._ahead or not items:
            return (output.inputs(items) for output in outputs)
        columns = {source: items[place::width] for place, source in enumerate(self._varying)}
        return [
            output.argument.column(items[::width]) if source is None else columns[source].copy()
            for source, output in zip(self._sources, outputs)
        ]

    def _finish(self, start: int, groups: list[list[Any]]) -> list[Document]:
        ids = self.ids[start : start + len(groups)]
        results = [{"_id": group_id} for group_id in ids]
        if self._states:
            short = [n for n in range(len(groups)) if start + n not in self._states]
            for position, (result, items) in enumerate(zip(results, groups), start):
                if position in self._states:
                    self._finish_long(position, items, result)
            self._finish_short([groups[n] for n in short], [results[n] for n in short])
        else:
            self._finish_short(groups, results)
        return results

    def _finish_long(self, position: int, items: list[Any], result: Document) -> None:
        if items:
            self._feed(position, items)
        for name, state in zip(self._outputs, self._states[position]):
            result[name] = state.value()

    def _finish_short(self, groups: list[list[Any]], results: list[Document]) -> None:
        ids = [result["_id"] for result in results]
        items = list(chain.from_iterable(groups))
        ends = [end // self._width for end in accumulate(map(len, groups), initial=0)]
        spans = list(starmap(slice, pairwise(ends))) if ends[-1] > len(groups) else None
        for (name, accumulator), column in zip(self._outputs.items(), self._columns(items)):
            runs = map(column.__getitem__, spans) if spans else [[value] for value in column]
            shortcut = accumulator.shortcut(set(map(type, column)))
            values = map(shortcut, runs) if shortcut else map(accumulator.reduce, runs, ids)
            for result, value in zip(results, values):
                result[name] = value
