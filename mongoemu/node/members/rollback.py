"""Undoes the writes that a new primary lacks: in the data, the log, the sessions and on disk."""

from bisect import bisect_right
from operator import itemgetter
from typing import NamedTuple

from mongoemu.node.state import Node
from mongoemu_storage.transactions.moments import Moment
from mongoemu_storage.transactions.retries import RetryRecord
from mongoemu_storage.transactions.saved_states import SavedStates


class _RetryHistory(NamedTuple):
    record: RetryRecord
    counts: list[tuple[int, int]]  # (cluster time, number of statements done by then)


class Rollback:
    """Performs rollbacks. It notes when each statement ran, so a retry repeats only lost ones."""

    def __init__(self, node: Node, states: SavedStates) -> None:
        self._node = node
        self._states = states
        self._histories: dict[bytes, _RetryHistory] = {}
        node.retries.on_change = self._note

    def _note(self, session: bytes, record: RetryRecord | None) -> None:
        if record is None:
            self._histories.pop(session, None)
            return
        history = self._histories.get(session)
        if history is None or history.record is not record:
            history = self._histories[session] = _RetryHistory(record, [(0, record.saved)])
        history.counts.append((self._node.log.time, len(record.results)))

    def to(self, moment: Moment) -> None:
        """Roll back to the moment. The caller has ended all writes and transactions."""
        node = self._node
        node.cursors.kill_where(lambda c: c.snapshot is not None and not c.snapshot.is_shared)
        self._states.roll_back(moment.layout, moment.mark.position)
        self._roll_back_retries(moment.mark.time)
        if node.disk is not None:
            node.disk.rewrite_from(moment.mark.position)

    def _roll_back_retries(self, time: int) -> None:
        node = self._node
        for session, (record, counts) in list(self._histories.items()):
            if counts[-1][0] <= time:
                continue
            del counts[bisect_right(counts, time, key=itemgetter(0)) :]
            node.retries.discard(session)
            if count := counts[-1][1]:
                kept = RetryRecord(record.number)
                kept.results = dict(list(record.results.items())[:count])
                node.retries.save(session, kept)
                self._histories[session] = _RetryHistory(kept, counts)
            if session in node.sessions.by_key:
                node.sessions.by_key[session].reload()
