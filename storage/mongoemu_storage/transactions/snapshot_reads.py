"""Snapshots for read concern `snapshot`, whose clients come back to the same time again."""

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.transactions.snapshots import Snapshot, SnapshotTable, too_old

_MOST_KEPT = 4


class SnapshotReads:
    """Keeps the last few closed snapshots, so that the next read need not go over the log again."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._log = catalog.log
        self._kept: dict[int, tuple[_ReadSnapshot, dict[Namespace, SnapshotTable]]] = {}

    def open(self, time: int | None, window_seconds: int) -> Snapshot:
        """Open a snapshot. A time stays readable for `window_seconds` after the next write."""
        log, window = self._log, window_seconds * 1000
        snapshot = _ReadSnapshot(self, time)
        for following in log.between(snapshot.start, snapshot.start + 1):
            if following.wall < log.clock.millis() - window:
                snapshot.close()
                raise too_old(snapshot.time)
        log.keep_snapshot(snapshot.time, window)
        if (kept := self._kept.pop(snapshot.time, None)) and kept[0].rewinds == log.rewinds:
            snapshot.take_over(*kept)
        return snapshot

    def keep(self, snapshot: "_ReadSnapshot") -> None:
        self._kept[snapshot.time] = snapshot, dict(snapshot.tables)
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        self._log.readers.add(self)
        self.catalog.watchers.add(self._forget_dropped)

    def keep_from(self, wanted: int) -> int:
        self._kept = {time: kept for time, kept in self._kept.items() if kept[0].start >= wanted}
        return wanted

    def _forget_dropped(self, namespace: Namespace) -> None:
        """Discard the kept snapshots when a name is rebound, so they hold no dropped collection."""
        if self.catalog.get(namespace) is not None:
            self._kept.clear()


class _ReadSnapshot(Snapshot):
    def __init__(self, reads: SnapshotReads, time: int | None) -> None:
        super().__init__(reads.catalog, time)
        self._reads = reads
        self.rewinds = self.log.rewinds

    def close(self) -> None:
        is_worth_keeping = self.tables and self.start < self.position and not self._rebindings
        if is_worth_keeping and self.start >= self.log.start:
            self._reads.keep(self)
        super().close()
