"""The data folder: who may use it, and the file in it. docs/storage-format.md has the format."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

FILE_NAME = "mongoemu.sqlite3"
FORMAT_VERSION = 2  # every file of version 1 is also a valid one of version 2

_APPLICATION_ID = int.from_bytes(b"MEMU")
_MONGOD_FILES = ("WiredTiger", "WiredTiger.wt", "storage.bson", "mongod.lock", "_mdb_catalog.wt")
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_READ_BYTES = 1024 * 1024
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE collections (number INTEGER PRIMARY KEY, body BLOB NOT NULL, crc INTEGER NOT NULL);
CREATE TABLE documents (key INTEGER PRIMARY KEY, body BLOB NOT NULL, crc INTEGER NOT NULL);
CREATE TABLE sources (position INTEGER PRIMARY KEY, body BLOB NOT NULL, crc INTEGER NOT NULL);
CREATE TABLE changes (position INTEGER PRIMARY KEY, body BLOB NOT NULL, crc INTEGER NOT NULL);
CREATE TABLE retries (
    session BLOB, part INTEGER, body BLOB NOT NULL, crc INTEGER NOT NULL,
    PRIMARY KEY (session, part)
) WITHOUT ROWID;
CREATE TABLE state (one INTEGER PRIMARY KEY, body BLOB NOT NULL, crc INTEGER NOT NULL);
"""


class DiskError(Exception):
    """The folder cannot be used. The message says why, for the user."""


class Folder:
    """Locked from when it is made until `close`. A folder that is refused stays as it was."""

    def __init__(self, path: Path) -> None:
        self.file = path.resolve() / FILE_NAME
        self._wal = self.file.with_name(f"{FILE_NAME}-wal")
        if any((path / name).exists() for name in _MONGOD_FILES):
            raise DiskError(
                f"{path} holds the files of a real mongod, which mongoemu cannot read; "
                "move the data with mongodump and --load"
            )
        path.mkdir(parents=True, exist_ok=True)
        self._descriptor = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise DiskError(f"{path} is in use by another mongoemu") from None

    def close(self) -> None:
        os.close(self._descriptor)

    def damaged(self, problem: object) -> DiskError:
        return DiskError(f"{self.file} is damaged ({problem}); it has been left as it is")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A checked connection that cannot change the file."""
        if not self.file.exists():
            if self._wal.exists():
                raise self.damaged("only its write-ahead log is there")
            self._create()
        # With SQLite's own locking off, reading creates no file, so it works on a full disk.
        mode = "mode=ro&vfs=unix-none" if self._wal.exists() else "immutable=1"
        try:
            with closing(sqlite3.connect(f"{self.file.as_uri()}?{mode}", uri=True)) as connection:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                self._check(connection)
                yield connection
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            self._require_readable()
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF not in _DAMAGE:
                raise
            raise self.damaged(error) from None

    def writing(self) -> sqlite3.Connection:
        """A connection whose `COMMIT` waits for the disk, and may run on another thread."""
        connection = sqlite3.connect(self.file, isolation_level=None, check_same_thread=False)
        connection.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = OFF;"
            # A sync takes twice as long while the write-ahead log is growing, so reuse it early.
            "PRAGMA wal_autocheckpoint = 250;"
        )
        return connection

    def _create(self) -> None:
        """Create the file under another name first, so that a kill never leaves half of it."""
        draft = self.file.with_suffix(".new")
        draft.unlink(missing_ok=True)
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {_SCHEMA} COMMIT;")
            connection.execute("PRAGMA journal_mode = WAL")
        draft.rename(self.file)
        os.fsync(self._descriptor)

    def _check(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise self.damaged("it is not a mongoemu database")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise DiskError(
                f"{self.file} has format version {version}, but this mongoemu reads versions up "
                f"to {FORMAT_VERSION}; upgrade mongoemu"
            )
        (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))

    def _require_readable(self) -> None:
        """Raise the system's own error, if any: SQLite reports some of them as damage."""
        for path in filter(Path.exists, (self.file, self._wal)):
            with path.open("rb") as file:
                while file.read(_READ_BYTES):
                    pass
