"""With `--dbpath`, a reply waits until all that it saw is on the disk. Commits share syncs."""

import errno
import sqlite3
import threading
from os import PathLike
from pathlib import Path
from queue import SimpleQueue

import trio
from bson import Binary

from mongoemu.node.command import Reply
from mongoemu.node.operation import Handler, Operation
from mongoemu.node.settings import StartupError
from mongoemu.node.state import Node
from mongoemu.node.unexpected import as_mongo_error
from mongoemu.query.indexes import make_index
from mongoemu_storage.disk import Disk, DiskError
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

_SEE_NO_DATA = frozenset({"hello", "isMaster", "ping", "buildInfo"})
_ENDS_TRANSACTION = "commitTransaction"


def _disk_failure(error: sqlite3.Error | OSError) -> MongoError:
    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    else:
        full = error.sqlite_errorcode == sqlite3.SQLITE_FULL
    code = codes.OutOfDiskSpace if full else codes.FileStreamFailed
    return MongoError(code, f"The latest writes were undone, as the disk failed: {error}")


class Durability:
    """Holds each reply until its writes are on disk. `run` is the task that stores them."""

    def __init__(self, node: Node, path: str | PathLike[str]) -> None:
        self._node = node
        claim = node.memory.claim_stored
        try:
            self.disk = Disk(Path(path), node.catalog, node.retries, make_index, claim)
        except DiskError as error:
            raise StartupError(str(error)) from None
        for key in list(node.retries.by_session):  # so that they expire
            node.sessions.use(Binary(key[:16], 4), key[16:])
        # To the sync thread: True to sync, False to end.
        self._requests: SimpleQueue[bool] = SimpleQueue()
        self._wanted = trio.Event()
        self._next_sync = trio.Event()
        self._current_sync: trio.Event | None = None
        self._failure: MongoError | None = None  # the latest
        node.log.on_append = self._want_sync
        node.catalog.drop_temporary()

    async def __call__(self, operation: Operation, proceed: Handler) -> Reply:
        if operation.command.name in _SEE_NO_DATA:
            return await proceed(operation)
        earlier_failure = self._failure
        try:
            reply = await proceed(operation)
        except MongoError:
            await self._settle(operation, earlier_failure)
            raise
        await self._settle(operation, earlier_failure)
        return reply

    async def _settle(self, operation: Operation, earlier_failure: MongoError | None) -> None:
        if operation.response.is_of_change_stream and not operation.response.has_looked_up:
            return  # it has read only what is durable
        if operation.transaction is None or operation.command.name == _ENDS_TRANSACTION:
            self._node.locks.release(operation)
            await self.wait_for_sync(operation)
        if self._failure is not None and self._failure is not earlier_failure:
            raise MongoError(self._failure.code, self._failure.message)

    async def wait_for_sync(self, operation: Operation | None = None) -> None:
        if self.disk.is_behind:
            sync, others = self._next_sync, self._node.operations.values()
            if all(other is operation or other.is_asleep for other in others):
                self._start_sync()  # no other command could share this sync
            self._want_sync()
            await sync.wait()
        elif self._current_sync is not None:
            await self._current_sync.wait()

    def store_now(self) -> None:
        """Before `run` starts: all that is in memory goes to the disk in one transaction."""
        try:
            self.disk.stage()
            self.disk.sync()
        except (sqlite3.Error, OSError) as error:
            raise StartupError(f"cannot store what was loaded: {error}") from None
        self.disk.confirm()

    def _want_sync(self) -> None:
        self._wanted.set()

    async def run(self) -> None:
        """Store changes as they come. SQL runs on this thread; only the sync runs on another."""
        token = trio.lowlevel.current_trio_token()

        def sync_when_asked() -> None:
            while self._requests.get():
                try:
                    self.disk.sync()
                except sqlite3.Error as error:
                    token.run_sync_soon(self._end_sync, _disk_failure(error))
                else:
                    token.run_sync_soon(self._end_sync, None)

        thread = threading.Thread(target=sync_when_asked, name="mongoemu disk", daemon=True)
        thread.start()
        try:
            self._start_sync()  # store this run's first cluster time
            while True:
                await self._wanted.wait()
                self._wanted = trio.Event()
                if self.disk.is_behind:
                    self._start_sync()
        finally:
            self._requests.put(False)
            thread.join()

    def _start_sync(self) -> None:
        if self._current_sync is not None:
            return
        self._current_sync, self._next_sync = self._next_sync, trio.Event()
        try:
            self.disk.stage()
        except (sqlite3.Error, OSError) as error:
            self._end_sync(_disk_failure(error))
        except Exception as error:
            self._end_sync(as_mongo_error(error, "storing"))
        else:
            self._requests.put(True)

    def _end_sync(self, failure: MongoError | None) -> None:
        if failure is None:
            self.disk.confirm()
            if self.disk.is_behind:
                self._want_sync()
        else:
            self._fail(failure)
        assert self._current_sync is not None
        self._current_sync.set()
        self._current_sync = None

    def _fail(self, failure: MongoError) -> None:
        """Undo all that is not on the disk, and fail whoever may have written or seen it."""
        node = self._node
        self._failure = failure
        for session in list(node.sessions.transactions.values()):
            session.abort()
        node.cursors.kill_where(lambda cursor: not cursor.is_change_stream)
        for operation in node.operations.values():
            if operation.locked:
                operation.kill(failure.code, failure.message)
        for key in self.disk.undo():
            if key in node.sessions.by_key:
                node.sessions.by_key[key].reload()
        self._next_sync.set()
        self._next_sync = trio.Event()
