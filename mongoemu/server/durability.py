"""With `--dbpath`, a reply waits until all that it saw is on the disk. Commits share syncs."""

import sqlite3
import threading
from os import PathLike
from pathlib import Path
from queue import SimpleQueue

import trio
from bson import Binary

from mongoemu.commands.faults import as_mongo_error
from mongoemu.commands.node import Node
from mongoemu.commands.operation import Operation
from mongoemu.commands.table import Handler, Reply
from mongoemu.query.indexes import make_index
from mongoemu.settings import StartupError
from mongoemu_storage import codes
from mongoemu_storage.disk import Disk, DiskError
from mongoemu_storage.errors import MongoError

_SEE_NO_DATA = frozenset({"hello", "isMaster", "ping", "buildInfo"})
_ENDS_TRANSACTION = "commitTransaction"


def _disk_failure(error: sqlite3.Error) -> MongoError:
    full = error.sqlite_errorcode == sqlite3.SQLITE_FULL
    code = codes.OutOfDiskSpace if full else codes.FileStreamFailed
    return MongoError(code, f"The latest writes were undone, as the disk failed: {error}")


class Durability:
    """An interceptor, and the task (`run`) that it waits for."""

    def __init__(self, node: Node, path: str | PathLike[str]) -> None:
        self._node = node
        try:
            self.disk = Disk(Path(path), node.catalog, node.retries, make_index, node.memory.claim)
        except DiskError as error:
            raise StartupError(str(error)) from None
        for key in list(node.retries.by_session):  # so that they expire
            node.sessions.use(Binary(key[:16], 4), key[16:])
        self._wanted = trio.Event()
        self._next_sync = trio.Event()
        self._current_sync: trio.Event | None = None
        self._failure: MongoError | None = None  # the latest
        node.log.on_append = self._want_sync
        self._want_sync()  # store this run's first cluster time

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
        if operation.is_change_stream and not operation.has_looked_up:
            return  # it has read only what is durable
        if operation.transaction is None or operation.command.name == _ENDS_TRANSACTION:
            self._node.gates.leave(operation)
            await self.wait_for_sync()
        if self._failure is not None and self._failure is not earlier_failure:
            raise MongoError(self._failure.code, self._failure.message)

    async def wait_for_sync(self) -> None:
        if self.disk.is_behind:
            self._want_sync()
            await self._next_sync.wait()
        elif self._current_sync is not None:
            await self._current_sync.wait()

    def store_now(self) -> None:
        """Before `run` starts: all that is in memory goes to the disk in one transaction."""
        try:
            self.disk.stage()
            self.disk.sync()
        except sqlite3.Error as error:
            raise StartupError(f"cannot store what was loaded: {error}") from None
        self.disk.confirm()

    def _want_sync(self) -> None:
        self._wanted.set()

    async def run(self) -> None:
        """Statements run here, where they are quick; only the wait for the disk is on a thread."""
        requests: SimpleQueue[trio.Event | None] = SimpleQueue()
        errors: list[sqlite3.Error] = []
        token = trio.lowlevel.current_trio_token()

        def sync_when_asked() -> None:
            while (done := requests.get()) is not None:
                try:
                    self.disk.sync()
                except sqlite3.Error as error:
                    errors.append(error)
                token.run_sync_soon(done.set)

        thread = threading.Thread(target=sync_when_asked, name="mongoemu disk", daemon=True)
        thread.start()
        try:
            while True:
                await self._wanted.wait()
                self._wanted = trio.Event()
                self._current_sync, self._next_sync = self._next_sync, trio.Event()
                try:
                    self.disk.stage()
                    requests.put(done := trio.Event())
                    await done.wait()
                    if errors:
                        raise errors.pop()
                    self.disk.confirm()
                except sqlite3.Error as error:
                    self._fail(_disk_failure(error))
                except Exception as error:
                    self._fail(as_mongo_error(error, "storing"))
                self._current_sync.set()
                self._current_sync = None
        finally:
            requests.put(None)
            thread.join()

    def _fail(self, failure: MongoError) -> None:
        """Undo all that is not on the disk, and fail whoever may have written or seen it."""
        node = self._node
        self._failure = failure
        for session in list(node.sessions.transactions.values()):
            session.abort()
        node.cursors.kill_where(lambda cursor: not cursor.operation.is_change_stream)
        for operation in node.operations.values():
            if operation.entered:
                operation.kill(failure.code, failure.message)
        for key in self.disk.undo():
            if key in node.sessions.by_key:
                node.sessions.by_key[key].reload()
        self._next_sync.set()
        self._next_sync = trio.Event()
