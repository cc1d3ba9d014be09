"""Documents divided into groups by a key, and each group reduced by accumulators.

Documents wait in their group. A group that grows long hands them to its accumulators' states, a
column at a time; the short groups are reduced many at once in the end, mostly without states.
Where accumulators take only fields and constants, the fields' values wait in a document's place.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import accumulate, chain, islice, pairwise, repeat, starmap
from typing import Any

from mongoemu.query.accumulators import Accumulator, State
from mongoemu.query.expressions import Constant, FieldPath
from mongoemu.query.nested_fields import Path
from mongoemu.query.pipeline.stage import BATCH_SIZE, Batches
from mongoemu_storage.values.types import Document

Outputs = dict[str, Accumulator]

_LONG_GROUP = 64
_MOST_WAITING = 300  # documents of one group, while the input lasts
_SWEEP_INTERVAL = 4000
_GROUPS_AT_ONCE = 250


def _plain_fields(outputs: Outputs) -> dict[Path, FieldPath] | None:
    """The fields that the accumulators take as they are; None if any takes more."""
    for output in outputs.values():
        if output.needs_positions or type(output.argument) not in (FieldPath, Constant):
            return None
    return {a.path: a for output in outputs.values() if type(a := output.argument) is FieldPath}


class Groups:
    """One run of a grouping stage. Whoever adds a new key appends that group's `_id` to `ids`."""

    def __init__(self, outputs: Outputs) -> None:
        self.ids: list[Any] = []
        self.waiting: defaultdict[Any, list[Document]] = defaultdict(list)
        self._outputs = outputs
        self._states: dict[int, list[State]] = {}  # by the group's position
        self._unswept = 0
        self._costly = any(output.argument.costly for output in outputs.values())
        self._fields = _plain_fields(outputs)

    def add(self, keys: list[Any] | None, documents: list[Document]) -> list[Any]:
        """Give each document to its key's group, or all to one. Returns the keys that are new."""
        waiting, before = self.waiting, len(self.waiting)
        if keys is None:
            waiting[None] += self._rows(documents)
        else:
            deque(map(list.append, map(waiting.__getitem__, keys), self._rows(documents)), 0)
        self._unswept += len(documents)
        return list(islice(reversed(waiting), len(waiting) - before))[::-1]

    def add_whole(self, group_id: Any, documents: list[Document]) -> None:
        self.waiting[len(self.ids)] += self._rows(documents)
        self.ids.append(group_id)

    def sweep_if_due(self) -> Batches:
        if self._unswept >= _SWEEP_INTERVAL + 2 * len(self.ids):
            yield from self.sweep(_MOST_WAITING)

    def results(self) -> Batches:
        """A document for each group, in the order in which they were first seen."""
        yield from self.sweep(_LONG_GROUP)
        groups = list(self.waiting.values())
        batches = []
        for start in range(0, len(groups), _GROUPS_AT_ONCE):
            if start:
                yield []
            batches.append(self._finish(start, groups[start : start + _GROUPS_AT_ONCE]))
        yield from batches

    def sweep(self, least: int) -> Batches:
        """Hand over the documents of the groups that have so many waiting."""
        self._unswept = fed = 0
        least, step = (1, 1) if self._costly else (least, BATCH_SIZE)
        for position, documents in enumerate(self.waiting.values()):
            if len(documents) < least:
                continue
            for start in range(0, len(documents), step):
                self._feed(position, documents[start : start + step])
                fed += min(step, len(documents))
                if fed >= 4 * step:
                    fed = 0
                    yield []
            documents.clear()

    def _feed(self, position: int, documents: list[Document]) -> None:
        accumulators = self._outputs.values()
        if position not in self._states:
            self._states[position] = [each.start(self.ids[position]) for each in accumulators]
        for state, column in zip(self._states[position], self._columns(documents)):
            state.extend(column)

    def _rows(self, documents: list[Document]) -> Iterable[Any]:
        if self._fields is None:
            return documents
        columns = [field.column(documents) for field in self._fields.values()]
        if len(columns) > 1:
            return zip(*columns)
        return columns[0] if columns else repeat(None, len(documents))

    def _columns(self, rows: list[Any]) -> Iterable[list[Any]]:
        outputs = self._outputs.values()
        if self._fields is None or not rows:
            return (output.inputs(rows) for output in outputs)
        columns = zip(*rows) if len(self._fields) > 1 else [rows]
        by_path = dict(zip(self._fields, columns))
        arguments = [output.argument for output in outputs]
        return [[*by_path[a.path]] if type(a) is FieldPath else a.column(rows) for a in arguments]

    def _finish(self, start: int, groups: list[list[Document]]) -> list[Document]:
        ids = self.ids[start : start + len(groups)]
        results = [{"_id": group_id} for group_id in ids]
        if self._states:
            short = [n for n in range(len(groups)) if start + n not in self._states]
            for position, (result, documents) in enumerate(zip(results, groups), start):
                if position in self._states:
                    self._finish_long(position, documents, result)
            self._finish_short([groups[n] for n in short], [results[n] for n in short])
        else:
            self._finish_short(groups, results)
        return results

    def _finish_long(self, position: int, documents: list[Document], result: Document) -> None:
        if documents:
            self._feed(position, documents)
        for name, state in zip(self._outputs, self._states[position]):
            result[name] = state.value()

    def _finish_short(self, groups: list[list[Document]], results: list[Document]) -> None:
        ids = [result["_id"] for result in results]
        documents = list(chain.from_iterable(groups))
        ends = accumulate(map(len, groups), initial=0)
        spans = list(starmap(slice, pairwise(ends))) if len(documents) > len(groups) else None
        for (name, accumulator), column in zip(self._outputs.items(), self._columns(documents)):
            runs = map(column.__getitem__, spans) if spans else [[value] for value in column]
            shortcut = accumulator.shortcut(set(map(type, column)))
            values = map(shortcut, runs) if shortcut else map(accumulator.reduce, runs, ids)
            for result, value in zip(results, values):
                result[name] = value
