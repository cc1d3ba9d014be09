"""Finds the foreign documents that have given values, through an index or a hash join."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import Any

from bson import Regex

from mongoemu.query.paths import Path, array_index, reach
from mongoemu.query.pipeline import Pipeline
from mongoemu.query.pipeline.optimizer import match_all
from mongoemu.query.pipeline.selection import Match
from mongoemu.query.pipeline.stage import Batches
from mongoemu.query.planner import Plan, Query, plan_query
from mongoemu_storage.records import documents_of
from mongoemu_storage.values.order import Key, order_key
from mongoemu_storage.values.types import MISSING, Document, Missing, Undefined

Groups = dict[Key, dict[int, Document]]
"""Foreign documents by join value, then by a number that identifies each and gives scan order."""

# Types that an index lookup by `$in` refuses or matches wrongly, so they need the hash join.
_NOT_SOUGHT = frozenset({dict, list, Regex, Missing, Undefined})
_SCANNED_FOR_A_SEEK = 10  # one index seek costs about as much as scanning this many


class Join:
    """The results of a pipeline, grouped by their values at a path.

    With an index on the path, only the groups that are asked for are read. Otherwise the pipeline
    runs once. A stage keeps its join through all its runs.
    """

    in_index_order = True  # False where mongod would not use the index
    is_stale = False  # set to have the next `load` read afresh

    def __init__(
        self,
        foreign: Pipeline,
        path: Path,
        values_of: Callable[[Document], Iterable[Any]] | None = None,
    ) -> None:
        """By default, a document's values are those that a filter on the path would compare."""
        self._foreign = foreign
        self._path = ".".join(path)
        loose = foreign.context.profile.null_matches_undefined
        self._values_of = values_of or partial(
            _undefined_as_null if loose else _compared_values, path
        )
        self._collator = foreign.context.collator
        self._groups: Groups = {}
        self._arrays: dict[Key, list[Document]] = {}  # cached results of `find` for single values
        self._complete = False
        self._indexed = False
        self._compound = False

    def load(self, value_lists: Iterable[list[Any]]) -> Batches:
        """Read the foreign documents that `find` will need for these lists of values."""
        if self.is_stale:
            self._groups, self._arrays, self._complete, self.is_stale = {}, {}, False, False
        if self._complete:
            return
        wanted = {
            key: value
            for values in value_lists
            for value in values
            if (key := order_key(value, self._collator)) not in self._groups
        }
        if not wanted:
            return
        groups: Groups = {}
        if (plan := self._index_plan(list(wanted.values()))) is not None:
            for records in plan.batches():
                self._add(groups, documents_of(records), [record.id for record in records])
                yield []
            # Keep only the wanted groups, as those of a document's other values may lack members.
            for key in wanted:
                group = groups.get(key, {})
                # A multikey scan returns a document at its lowest value, so restore record order.
                self._groups[key] = group if self._compound else dict(sorted(group.items()))
        else:
            numbers = count()
            for batch in self._foreign.read(by_choice=self._indexed, joined_on=self._path):
                self._add(groups, batch, numbers)
                yield []
            self._groups, self._complete = groups, True

    def find(self, values: list[Any]) -> list[Document]:
        """The documents that have any of the values, in the order of the index or the scan."""
        if len(values) == 1:
            if (key := order_key(values[0], self._collator)) not in self._arrays:
                self._arrays[key] = [*self._groups.get(key, {}).values()]
            return self._arrays[key]
        found: dict[int, Document] = {}
        for key in self._in_turn(sorted({order_key(value, self._collator) for value in values})):
            found.update(self._groups.get(key, ()))
        if self._indexed and self.in_index_order:
            return [*found.values()]
        return [found[number] for number in sorted(found)]

    def _in_turn(self, keys: list[Key]) -> list[Key]:
        """An array's values in the order in which mongod looks them up."""
        return keys

    def _index_plan(self, values: list[Any]) -> Plan | None:
        """An index plan for these values; None if there is no index, or a full scan is quicker."""
        stages, context = self._foreign.stages, self._foreign.context
        table = context.environment.table(context.namespace)
        if table is None or any(type(stage) is not Match for stage in stages):
            return None
        keys = [index.spec["key"] for index in table.collection.indexes]
        widths = {len(key) for key in keys if next(iter(key)) == self._path}
        self._indexed = bool(widths)
        self._compound = 1 not in widths
        # For many values a scan is quicker, but only a compound index gives that index's order.
        many = (len(values) + len(self._groups)) * _SCANNED_FOR_A_SEEK > table.count
        if not widths or (many and not self._compound) or _NOT_SOUGHT & set(map(type, values)):
            return None
        conditions = [{self._path: {"$in": values}}, *(stage.spec for stage in stages)]
        plan = plan_query(table, Query(match_all(conditions, context).filter, context))
        self._indexed = not plan.scans_collection
        return plan if self._indexed else None

    def _add(self, groups: Groups, documents: list[Document], numbers: Iterable[int]) -> None:
        values_of, collator = self._values_of, self._collator
        for document, number in zip(documents, numbers):
            for value in values_of(document):
                key = order_key(value, collator)
                if key in groups:
                    groups[key][number] = document
                else:
                    groups[key] = {number: document}


def _compared_values(path: Path, document: Document) -> Iterable[Any]:
    if len(path) == 1 and type(value := document.get(path[0])) is not list:
        return (value,)
    return [None if value is MISSING else value for value, _ in reach(document, path, True)]


def _undefined_as_null(path: Path, document: Document) -> Iterable[Any]:
    return [None if type(each) is Undefined else each for each in _compared_values(path, document)]


def local_values(path: Path, documents: list[Document]) -> list[list[Any]]:
    """Each document's `localField` values. A document with none matches null."""
    name, *rest = path
    return [
        values_at(document, path) or [None]
        if rest or type(value := document.get(name)) is list or value is MISSING
        else [value]
        for document in documents
    ]


def values_at(value: Any, path: Path) -> list[Any]:
    """The local side of a join: all values at a path, with a last array taken as its elements."""
    for depth, name in enumerate(path):
        if type(value) is dict:
            value = value.get(name, MISSING)
        elif type(value) is not list:
            return []
        elif (index := array_index(name)) is not None:
            value = value[index] if index < len(value) else MISSING
        else:
            objects = [item for item in value if type(item) is dict]
            return [found for item in objects for found in values_at(item, path[depth:])]
    return value if type(value) is list else [] if value is MISSING else [value]
