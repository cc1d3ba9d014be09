"""An index: record ids by key, in a hash table, with the keys in order once somebody needs that."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, compress, filterfalse, islice, repeat
from math import isqrt
from operator import is_, is_not
from typing import Any

from mongoemu_storage.records import Record, column_of
from mongoemu_storage.values.types import MISSING, Document

IndexKey = tuple[Any, ...]
"""The order keys of the indexed fields, joined into one flat tuple."""

KeysOf = Callable[[Document], Collection[IndexKey]]
"""A document's distinct keys: none if the index leaves it out, several for arrays. May raise."""

OneKeyEach = Callable[[list[Document]], list[IndexKey] | None]
"""A fast way to a batch's keys. It returns None unless each document plainly has exactly one."""

Entry = tuple[IndexKey, int]
Entries = tuple[list[IndexKey], list[int]]

_LONGEST_LIST = 8192  # beyond this, moving a plain list's tail costs more than a SortedList does
_ORDERING_STEP = 1024
_FEWEST_IN_COLUMNS = 8
_WORTH_GROUPING = 8  # entries per key


def _sorted_list(items: Iterable[Any] = ()) -> Any:
    from sortedcontainers import SortedList

    return SortedList(items)


class Index:
    """An index's entries. `spec` is what `listIndexes` shows; the query layer makes the keys."""

    __slots__ = (
        "_backlog",
        "_one_key_each",
        "_ordered",
        "_shared",
        "_withdrawn",
        "built_at",
        "definition",
        "entries",
        "keys_of",
        "name",
        "on_id",
        "postings",
        "roots",
        "spec",
        "unique",
    )

    def __init__(
        self,
        spec: Document,
        keys_of: KeysOf,
        definition: object = None,
        roots: Collection[str] = (),
        one_key_each: OneKeyEach = lambda _: None,
    ) -> None:
        self._specify(spec)
        self.built_at = 0  # the cluster time from which queries may use it
        self.roots = roots  # the top-level fields that its keys depend on; empty if unknown
        self.keys_of = keys_of
        self._one_key_each = one_key_each
        self.definition = definition  # opaque here; the query layer reads it with `definition_of`
        # One record id, or several in order: a list, or a SortedList once they are very many.
        self.postings: dict[IndexKey, Any] = {}
        self.entries = 0
        self._shared: set[IndexKey] = set()  # the keys with several records
        # Once a read has needed the keys in order, each key is in `_ordered` or `_backlog`.
        self._ordered: Any = None
        self._backlog: list[IndexKey] = []
        self._withdrawn: set[IndexKey] = set()  # removed since the backlog was made

    def _specify(self, spec: Document) -> None:
        self.spec = spec
        self.name: str = spec["name"]
        self.on_id = self.name == "_id_" or "clustered" in spec
        self.unique = bool(spec.get("unique") or spec.get("prepareUnique")) or self.on_id

    def empty_copy(self) -> "Index":
        return Index(self.spec, self.keys_of, self.definition, self.roots, self._one_key_each)

    def successor(self, spec: Document) -> "Index":
        """An index that takes over these entries, under options that do not change the keys."""
        index = copy(self)
        index._specify(spec)
        return index

    def may_differ(self, old: Document, new: Document) -> bool:
        """False if two versions of a document are sure to have the same keys."""
        for name in self.roots:
            if old.get(name, MISSING) is not new.get(name, MISSING):
                return True
        return not self.roots

    def entries_of(self, records: list[Record]) -> Entries:
        documents, ids = column_of(records), [record.id for record in records]
        if len(records) >= _FEWEST_IN_COLUMNS and (keys := self._one_key_each(documents)):
            return keys, ids
        each = list(map(self.keys_of, documents))
        return list(chain(*each)), list(chain(*map(repeat, ids, map(len, each))))

    def add_records(self, records: Iterable[Record]) -> None:
        self.add_entries(self.entries_of(records if isinstance(records, list) else list(records)))

    def add_entries(self, entries: Entries) -> bool:
        """Returns whether each entry's key is new, and its alone."""
        (keys, ids), known = entries, len(self.postings)
        holders = list(map(self.postings.setdefault, keys, ids))
        self.entries += (added := len(self.postings) - known)
        if self._ordered is not None:
            self._ordered.update(compress(keys, map(is_, holders, ids)))
        if added < len(keys):
            is_left = list(map(is_not, holders, ids))
            self._add_to_known(list(compress(keys, is_left)), list(compress(ids, is_left)))
        return added == len(keys)

    def _add_to_known(self, keys: list[IndexKey], ids: list[int]) -> None:
        if len(set(keys)) * _WORTH_GROUPING > len(keys):
            deque(map(self.add, zip(keys), ids), 0)
        else:
            groups: defaultdict[IndexKey, list[int]] = defaultdict(list)
            deque(map(list.append, map(groups.__getitem__, keys), ids), 0)
            for key, group in groups.items():
                self._add_holders(key, sorted(group))

    def _add_holders(self, key: IndexKey, ids: list[int]) -> None:
        """Add sorted ids in bulk. The first two and the last use `add`, to pick the container."""
        for record_id in ids[:2]:
            self.add((key,), record_id)
        held, rest = self.postings[key], ids[2:]
        if rest and (type(held) is not list or held[-1] < rest[0]):
            (held.extend if type(held) is list else held.update)(rest[:-1])
            self.entries += len(rest) - 1
            rest = rest[-1:]
        for record_id in rest:
            self.add((key,), record_id)

    def add(self, keys: Iterable[IndexKey], record_id: int) -> None:
        postings = self.postings
        for key in keys:
            self.entries += 1
            held = postings.get(key)
            if type(held) is list:
                if held[-1] < record_id:
                    held.append(record_id)
                else:
                    insort(held, record_id)
                if len(held) > _LONGEST_LIST:
                    postings[key] = _sorted_list(held)
            elif held is None:
                postings[key] = record_id
                if self._ordered is not None:
                    self._ordered.add(key)
            elif type(held) is int:
                postings[key] = [held, record_id] if held < record_id else [record_id, held]
                self._shared.add(key)
            else:
                held.add(record_id)

    def remove(self, keys: Iterable[IndexKey], record_id: int) -> None:
        postings = self.postings
        for key in keys:
            self.entries -= 1
            held = postings[key]
            if type(held) is int:
                del postings[key]
                if self._ordered is not None:
                    self._ordered.discard(key)
                    if self._backlog:
                        self._withdrawn.add(key)
                continue
            if type(held) is list:
                del held[bisect_left(held, record_id)]
            else:
                held.remove(record_id)
            if len(held) == 1:
                postings[key] = held[0]
                self._shared.remove(key)

    def holders(self, key: IndexKey) -> Sequence[int]:
        """The ids of the records with this key, in order. Not to be kept or changed."""
        held = self.postings.get(key, ())
        return (held,) if type(held) is int else held

    def order_some(self) -> bool:
        """Do a little of the sorting of new keys. Returns True once all keys are sorted."""
        if self._ordered is None:
            self._ordered, self._backlog = _sorted_list(), list(self.postings)
        if backlog := self._backlog:
            self._ordered.update(
                filterfalse(self._withdrawn.__contains__, backlog[-_ORDERING_STEP:])
            )
            del backlog[-_ORDERING_STEP:]
            if not backlog:
                self._withdrawn.clear()
        return not backlog

    def estimate(self, low: IndexKey, high: IndexKey | None) -> float:
        """About how many entries `read` would find.

        While many keys are still unsorted the guess is low, so that the planner tries the range.
        """
        if high is None:
            return len(self.holders(low))
        if (self._ordered is None or self._backlog) and (
            len(self.postings) > _ORDERING_STEP or not self.order_some()
        ):
            return isqrt(self.entries)
        keys = self._count_keys(low, high)
        return keys * self.entries / len(self.postings) if keys > 8 else self.count(low, high)

    def count(self, low: IndexKey, high: IndexKey | None) -> int:
        """How many entries `read` finds. For a range, the keys are in order already."""
        if high is None:
            return len(self.holders(low))
        keys = self._count_keys(low, high)
        if len(self._shared) < keys:
            shared = [key for key in self._shared if low <= key < high]
        else:
            shared = list(filter(self._shared.__contains__, self._keys(low, high, False)))
        return keys - len(shared) + sum([len(self.postings[key]) for key in shared])

    def smallest_shared_key(self) -> IndexKey | None:
        return min(self._shared, default=None)

    def _count_keys(self, low: IndexKey, high: IndexKey) -> int:
        return int(self._ordered.bisect_left(high) - self._ordered.bisect_left(low))

    def read(
        self, low: IndexKey, high: IndexKey | None, reverse: bool, after: Entry | None, count: int
    ) -> tuple[list[IndexKey], list[int]]:
        """The next `count` entries past `after`, as keys and record ids; fewer only at the end.

        They lie in `low <= key < high`, or have the key `low` if `high` is None.
        """
        if high is None:
            ids = self._holders_past(low, reverse, None if after is None else after[1], count)
            return [low] * len(ids), ids
        if after is None:
            keys: list[IndexKey] = []
            ids, following = [], self._keys(low, high, reverse)
        else:
            keys, ids = self.read(after[0], None, reverse, after, count)
            low, high = (low, after[0]) if reverse else (after[0], high)
            following = self._keys(low, high, reverse, from_low=reverse)
        if not self._shared:
            rest = list(islice(following, count - len(ids)))
            return keys + rest, ids + list(map(self.postings.__getitem__, rest))
        postings = self.postings
        for key in following:
            if not (room := count - len(ids)):
                break
            held = postings[key]
            if type(held) is int:
                keys.append(key)
                ids.append(held)
                continue
            if reverse or len(held) > room:
                held = self._holders_past(key, reverse, None, room)
            keys += [key] * len(held)
            ids += held
        return keys, ids

    def read_firsts(
        self, low: IndexKey, high: IndexKey, count: int
    ) -> tuple[list[IndexKey], list[int]]:
        """`read`, with only the first entry of each key."""
        keys = list(islice(self._keys(low, high, False), count))
        return keys, [self.holders(key)[0] for key in keys]

    def _holders_past(
        self, key: IndexKey, reverse: bool, after: int | None, count: int
    ) -> list[int]:
        held = self.postings.get(key, [])
        if type(held) is int:
            if after is None:
                return [held]
            held = [held]
        if type(held) is not list:
            limits = (None, after) if reverse else (after, None)
            return list(islice(held.irange(*limits, (False, False), reverse), count))
        if reverse:
            stop = len(held) if after is None else bisect_left(held, after)
            return held[max(0, stop - count) : stop][::-1]
        start = 0 if after is None else bisect_right(held, after)
        return held[start : start + count]

    def _keys(
        self, low: IndexKey, high: IndexKey, reverse: bool, from_low: bool = True
    ) -> Iterator[IndexKey]:
        while self._ordered is None or self._backlog:
            self.order_some()
        keys: Iterator[IndexKey] = self._ordered.irange(low, high, (from_low, False), reverse)
        return keys
