"""Links the patched changes of each large document, so that only its newest version is whole."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from bson import Binary

from mongoemu_storage.log.entries import Change, PatchedChange

# Reading a version applies all later patches, so a long chain is cut by pinning a whole version.
# Its cost is weighed against `_BYTES_PER_LINK` for each change in the chain.
_BYTES_PER_LINK = 1024
_SHORTEST_CUT = 64


class Chains:
    """The chains of patched changes. Methods that pin a change return the bytes that this adds."""

    def __init__(self) -> None:
        # The last change of each chain that may go on, by collection and record id.
        self._ends: defaultdict[Binary | None, dict[int, PatchedChange]] = defaultdict(dict)
        # Changes that were pinned after they were logged. It is a list only with `--dbpath`.
        self.unsaved: list[PatchedChange] | None = None

    def __iter__(self) -> Iterator[PatchedChange]:
        """The last change of each chain that may go on."""
        return (change for ends in self._ends.values() for change in ends.values())

    def extend(self, change: PatchedChange) -> int:
        ends = self._ends[change.source.uuid]
        last = ends.pop(change.record_id, None)
        added = 0 if change.follow(last) or last is None else self._pin([last])
        if change.depth >= _SHORTEST_CUT and change.holds_at_most(change.depth * _BYTES_PER_LINK):
            change.pinned = True
        if not change.pinned:
            ends[change.record_id] = change
        return added

    def end_of(self, change: Change) -> PatchedChange | None:
        """The last change in the chain of this change's document."""
        ends = self._ends.get(change.source.uuid)
        return None if ends is None else ends.get(change.record_id)

    def remove(self, change: PatchedChange) -> None:
        """If the change ends a chain, nothing more will be linked to it."""
        if change.next is None and self.end_of(change) is change:
            ends = self._ends[change.source.uuid]
            del ends[change.record_id]
            if not ends:
                del self._ends[change.source.uuid]

    def pin_collection(self, uuid: Binary) -> int:
        """Pin a dropped collection's chains, since only the log holds its documents from now on."""
        return self._pin(self._ends.pop(uuid, {}).values())

    def pin_all(self) -> int:
        ends = list(self)
        self._ends.clear()
        return self._pin(ends)

    def rebuild(self, kept: list[Change]) -> None:
        """Start over from the `kept` changes, after the log has lost its tail."""
        self._ends.clear()
        while self.unsaved:
            self.unsaved.pop().pinned = False
        remaining = set(kept)
        for change in kept:
            if type(change) is PatchedChange and not change.pinned:
                if change.next is not None and change.next not in remaining:
                    change.end_chain(change.after)
                if change.next is None:
                    self._ends[change.source.uuid][change.record_id] = change

    def _pin(self, changes: Iterable[PatchedChange]) -> int:
        added = 0
        for change in changes:
            change.pinned = True
            added += change.document_bytes
            if self.unsaved is not None:
                self.unsaved.append(change)
        return added
