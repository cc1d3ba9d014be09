"""Manages space so that a full disk never stops the writes that would free some.

A commit goes to the write-ahead log, which is reused only once it has been copied into the main
file. So the main file gets its room before the commit, and a reserve is kept for the log.
"""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

_RESERVE_BYTES = 2 * 1024 * 1024
_ZEROS_AT_ONCE = 1024 * 1024
_ROWS_AT_ONCE = 4096


class Room:
    def __init__(self, path: Path, file: sqlite3.Connection) -> None:
        self._path, self._file = path, file
        self._reserve = path.with_suffix(".reserve")
        self._page_bytes: int = file.execute("PRAGMA page_size").fetchone()[0]
        self._garbage: list[tuple[str, int, int]] = []
        self._has_reserve = False
        # Closing any descriptor of a file ends a process's locks on it, so this one stays open.
        self._descriptor = os.open(path, os.O_RDWR)
        with suppress(OSError):  # a full disk can still be read
            self._take_reserve()

    def close(self) -> None:
        os.close(self._descriptor)
        with suppress(OSError):  # from the space of the write-ahead log, which is gone by now
            self._take_reserve()

    def release_if_full(self, only_frees: bool) -> bool:
        """On a nearly full disk, release the reserve if the write needs no other space.

        Returns whether the disk is nearly full and the write `only_frees`.
        """
        disk = os.fstatvfs(self._descriptor)
        if disk.f_bavail * disk.f_frsize >= _RESERVE_BYTES * (1 if self._has_reserve else 2):
            return False
        if only_frees or self._bytes_of("freelist_count") >= _RESERVE_BYTES:
            self._reserve.unlink(missing_ok=True)
            self._has_reserve = False
        return only_frees

    def restore_reserve(self) -> None:
        """After a commit, take the reserve back before another program fills its space."""
        with suppress(OSError, sqlite3.Error):
            if not self._has_reserve and self._bytes_of("freelist_count") < _RESERVE_BYTES:
                self.shrink_log()
                self._take_reserve()

    def grow(self, may_use_reserve: bool) -> None:
        """Extend the main file to hold the open transaction, or raise `OSError`."""
        size = self._bytes_of("page_count")
        if size > os.fstat(self._descriptor).st_size:
            if not (self._has_reserve or may_use_reserve):
                self._take_reserve()
            _extend(self._descriptor, size)

    def shrink_log(self) -> None:
        """Give back the space that a failed transaction has taken in the write-ahead log."""
        with suppress(sqlite3.Error):
            self._file.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def discard(self, table: str, start: int, end: int) -> None:
        """Have `sweep` delete the rows from the key `start` up to `end`, which nothing reads."""
        if start < end:
            self._garbage.append((table, start, end))

    def sweep(self) -> None:
        """Delete discarded rows. That needs log space too, so a full disk takes small steps."""
        rows = _ROWS_AT_ONCE
        while self._garbage and rows:
            table, start, end = self._garbage[-1]
            chosen = f"SELECT rowid FROM {table} WHERE rowid >= ? AND rowid < ? LIMIT ?"
            try:
                statement = f"DELETE FROM {table} WHERE rowid IN ({chosen})"
                if self._file.execute(statement, (start, end, rows)).rowcount < rows:
                    self._garbage.pop()
            except sqlite3.Error:
                self.shrink_log()
                rows //= 2

    def _bytes_of(self, pages: str) -> int:
        return int(self._file.execute(f"PRAGMA {pages}").fetchone()[0]) * self._page_bytes

    def _take_reserve(self) -> None:
        with self._reserve.open("ab") as reserve:
            _extend(reserve.fileno(), _RESERVE_BYTES)
        self._has_reserve = True


def _extend(descriptor: int, size: int) -> None:
    """Write zeros up to `size`. If that fails, the file is left as it was."""
    at = original = os.fstat(descriptor).st_size
    try:
        while at < size:
            at += os.pwrite(descriptor, bytes(min(size - at, _ZEROS_AT_ONCE)), at)
    except OSError:
        os.ftruncate(descriptor, original)
        raise
