"""An index: record ids by key, in a hash table, with the keys in order once somebody needs that."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mongoemu_storage.records import Record
from mongoemu_storage.values import Document

if TYPE_CHECKING:
    from sortedcontainers import SortedList

IndexKey = tuple[Any, ...]
"""The order keys of the indexed fields, joined into one flat tuple."""

KeysOf = Callable[[Document], Collection[IndexKey]]
"""A document's distinct keys: none if the index leaves it out, several for arrays. May raise."""

Entry = tuple[IndexKey, int]


class Index:
    """`spec` is what `listIndexes` shows. What the keys mean is the query layer's business."""

    __slots__ = ("_ordered", "definition", "keys_of", "name", "postings", "spec", "unique")

    def __init__(self, spec: Document, keys_of: KeysOf, definition: Any = None) -> None:
        self.spec = spec
        self.name: str = spec["name"]
        self.unique = bool(spec.get("unique")) or self.name == "_id_"
        self.keys_of = keys_of
        self.definition = definition
        # One record id, or several in order.
        self.postings: dict[IndexKey, int | list[int]] = {}
        self._ordered: SortedList[IndexKey] | None = None

    def empty_copy(self) -> "Index":
        return Index(self.spec, self.keys_of, self.definition)

    def add_records(self, records: Iterable[Record]) -> None:
        for record in records:
            self.add(self.keys_of(record.document), record.id)

    def add(self, keys: Iterable[IndexKey], record_id: int) -> None:
        postings = self.postings
        for key in keys:
            held = postings.get(key)
            if held is None:
                postings[key] = record_id
                if self._ordered is not None:
                    self._ordered.add(key)
            elif isinstance(held, list):
                insort(held, record_id)
            else:
                postings[key] = [held, record_id] if held < record_id else [record_id, held]

    def remove(self, keys: Iterable[IndexKey], record_id: int) -> None:
        postings = self.postings
        for key in keys:
            held = postings[key]
            if isinstance(held, list):
                del held[bisect_left(held, record_id)]
                if len(held) == 1:
                    postings[key] = held[0]
            else:
                del postings[key]
                if self._ordered is not None:
                    self._ordered.remove(key)

    def holders(self, key: IndexKey) -> list[int]:
        """The ids of the records with this key, in order. Not to be kept or changed."""
        held = self.postings.get(key)
        return [] if held is None else held if isinstance(held, list) else [held]

    def read(
        self, low: IndexKey, high: IndexKey | None, reverse: bool, after: Entry | None, count: int
    ) -> tuple[list[IndexKey], list[int]]:
        """The next `count` entries past `after`, as keys and record ids; fewer only at the end.

        They lie in `low <= key < high`, or have the key `low` if `high` is None.
        """
        keys: list[IndexKey] = []
        ids: list[int] = []
        for key in (low,) if high is None else self._keys(low, high, reverse, after):
            held = self.holders(key)
            start, stop, room = 0, len(held), count - len(ids)
            if after is not None and key == after[0]:
                if reverse:
                    stop = bisect_left(held, after[1])
                else:
                    start = bisect_right(held, after[1])
            taken = (
                held[max(start, stop - room) : stop][::-1]
                if reverse
                else held[start : start + room]
            )
            ids += taken
            keys += [key] * len(taken)
            if len(ids) == count:
                break
        return keys, ids

    def _keys(
        self, low: IndexKey, high: IndexKey, reverse: bool, after: Entry | None
    ) -> Iterator[IndexKey]:
        if self._ordered is None:
            from sortedcontainers import SortedList

            self._ordered = SortedList(self.postings)
        if after is None:
            return self._ordered.irange(low, high, (True, False), reverse)
        if reverse:
            return self._ordered.irange(low, after[0], (True, True), True)
        return self._ordered.irange(after[0], high, (True, False))
