"""Logical sessions, and the life of the transaction or retryable write that each has."""

from __future__ import annotations

from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any, Protocol

import trio
from bson import Binary

from mongoemu.node.command import Command
from mongoemu.node.limits.interruption import Interruptible
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.log.entries import Origin
from mongoemu_storage.transactions.retries import RetryRecord, RetryRecords
from mongoemu_storage.transactions.transaction import Transaction
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

# What the session's highest txnNumber stands for. A higher number starts afresh, in any state.
#
#   state       a retryable write     a statement          commit             abort
#   RETRYABLE   replays its results   NoSuchTransaction    NoSuchTransaction  NoSuchTransaction
#   OPEN        error 217             runs; if it fails,   -> COMMITTED       -> ABORTED
#                                     -> ABORTED
#   COMMITTED   error 217             error 256            succeeds again     error 256
#   ABORTED     error 217             NoSuchTransaction    NoSuchTransaction  NoSuchTransaction
RETRYABLE, OPEN, COMMITTED, ABORTED = "retryable", "open", "committed", "aborted"


class Session:
    def __init__(self, sessions: Sessions, key: bytes, identifier: Binary, identity: bytes) -> None:
        self._sessions = sessions
        self.key = key
        self.identity = identity
        self.lsid: Document = {"id": identifier, "uid": sha256(identity).digest()}
        self.last_used = 0.0
        self.reload()
        self.transaction: Transaction | None = None
        self.transaction_started = 0.0
        self.first_arguments: Document = {}  # of the statement that started the transaction
        self._abort_reason = ""
        self.holder: Interruptible | None = None
        self._released: trio.Event | None = None

    def __str__(self) -> str:
        return f"{self.lsid['id'].as_uuid()} - {b64encode(self.lsid['uid']).decode()} -  - "

    def reload(self) -> None:
        """Take its state from its retry record, as after a restart or a failed sync."""
        self.record = self._sessions.retries.by_session.get(self.key) or RetryRecord(-1)
        self.state = COMMITTED if self.record.committed else RETRYABLE

    async def wait_until_free(self, operation: Interruptible) -> None:
        """Wait until no operation is using the session, as when a retry arrives early."""
        while self.holder is not None:
            self._released = self._released or trio.Event()
            await operation.wait(self._released)

    def release(self) -> None:
        self.holder = None
        if self._released is not None:
            self._released.set()
            self._released = None

    def begin_retryable_write(self, number: int) -> RetryRecord:
        if number < self.record.number:
            raise MongoError(
                codes.TransactionTooOld,
                f"Retryable write with txnNumber {number} is prohibited on session {self} because "
                f"a newer {self._kind} with txnNumber {self.record.number} has already started "
                "on this session.",
            )
        if number > self.record.number:
            self._advance(number, RETRYABLE)
        elif self.state is not RETRYABLE:
            message = "Cannot retry a retryable write that has been converted into a transaction"
            raise MongoError(codes.IncompleteTransactionHistory, message)
        return self.record

    def start_transaction(self, number: int, time: int | None) -> None:
        self._refuse_older(number)
        if number == self.record.number:
            raise MongoError(
                codes.ConflictingOperationInProgress,
                "Only servers in a sharded cluster can start a new transaction at the active "
                "transaction number",
            )
        transaction = Transaction(self._sessions.catalog, Origin(self.lsid, number), time)
        self._advance(number, OPEN)
        self.transaction = transaction
        self.transaction_started = self._sessions.clock.seconds()
        self._sessions.transactions[transaction] = self

    def continue_transaction(self, number: int, committing: bool) -> None:
        self._refuse_older(number)
        if number != self.record.number or self.state is RETRYABLE:
            raise MongoError(
                codes.NoSuchTransaction,
                f"Given transaction number {number} on session {self} using txnRetryCounter 0 does "
                "not match any in-progress transactions. The active transaction number is "
                f"{self.record.number}",
            )
        if self.state is ABORTED:
            message = f"Transaction with {{ txnNumber: {number} }} has been aborted."
            raise MongoError(codes.NoSuchTransaction, message + self._abort_reason)
        if self.state is COMMITTED and not committing:
            message = f"Transaction with {{ txnNumber: {number} }} has been committed."
            raise MongoError(codes.TransactionCommitted, message)

    def commit(self) -> None:
        if self.transaction is not None:
            self.transaction.commit()
            self.record.committed = True
            self._sessions.retries.save(self.key, self.record)
            self._end_transaction(COMMITTED)

    def abort(self, reason: str = "") -> None:
        if self.transaction is not None:
            self._abort_reason = reason and f" {reason}."
            self.transaction.close()
            self._end_transaction(ABORTED)

    def interrupt(self, code: int = codes.Interrupted) -> None:
        """Abort the transaction from outside its session, even in the middle of a statement."""
        if self.holder is not None:
            self.holder.kill(code)
        self.abort()

    @property
    def _kind(self) -> str:
        return "retryable write" if self.state is RETRYABLE else "transaction"

    def _refuse_older(self, number: int) -> None:
        if number < self.record.number:
            counter = -1 if self.state is RETRYABLE else 0
            raise MongoError(
                codes.TransactionTooOld,
                f"Cannot start transaction with {{ txnNumber: {number} }} on session {self} "
                f"because a newer {self._kind} with txnNumberAndRetryCounter {{ txnNumber: "
                f"{self.record.number}, txnRetryCounter: {counter} }} has already started on "
                "this session.",
            )

    def _advance(self, number: int, state: str) -> None:
        self.abort()
        self.record = RetryRecord(number)
        self.state = state

    def _end_transaction(self, state: str) -> None:
        transaction, self.transaction = self.transaction, None
        assert transaction is not None
        self.state = state
        del self._sessions.transactions[transaction]
        self._sessions.ended_transactions[state] += 1
        self._sessions.kill_cursors_of(transaction)


class _Operation(Protocol):
    """What sessions need of an `Operation`."""

    command: Command
    session: Session | None

    def kill(self) -> None: ...


class Sessions:
    def __init__(
        self,
        catalog: Catalog,
        retries: RetryRecords,
        parameters: Mapping[str, Any],
        operations: Mapping[int, _Operation],
        kill_cursors_of: Callable[[Session | Transaction], None],
    ) -> None:
        self.catalog = catalog
        self.clock = catalog.log.clock
        self.retries = retries
        self.kill_cursors_of = kill_cursors_of
        self._parameters = parameters
        self._operations = operations
        self.by_key: dict[bytes, Session] = {}
        self.transactions: dict[Transaction, Session] = {}  # those that are open
        self.ended_transactions: Counter[str] = Counter()  # by their last state

    def use(self, identifier: Binary, identity: bytes) -> Session:
        key = identifier + identity
        session = self.by_key.get(key)
        if session is None:
            session = Session(self, key, identifier, identity)
            if len(self.by_key) >= self._parameters["maxSessions"]:
                raise MongoError(
                    codes.TooManyLogicalSessions,
                    f"Unable to add session ID {session} into the cache because the "
                    "number of active sessions is too high",
                )
            self.by_key[key] = session
        session.last_used = self.clock.seconds()
        return session

    def kill(self, session: Session) -> None:
        """Stop all that a session is doing. The session can be used again afterwards."""
        for operation in self._operations.values():
            if operation.session is session and not operation.command.name.startswith("kill"):
                operation.kill()
        session.abort()
        self.kill_cursors_of(session)

    def end(self, session: Session) -> None:
        if session.transaction is not None:  # mongod ends sessions late, so it can still commit
            return
        session.interrupt()
        self.kill_cursors_of(session)
        self.retries.discard(session.key)
        del self.by_key[session.key]

    def expire(self, now: float) -> None:
        parameters = self._parameters
        for session in list(self.transactions.values()):
            if now - session.transaction_started > parameters["transactionLifetimeLimitSeconds"]:
                session.interrupt(codes.TransactionExceededLifetimeLimitSeconds)
        for operation in self._operations.values():
            if operation.session is not None:  # such as a change stream's waiting `getMore`
                operation.session.last_used = now
        oldest = now - parameters["localLogicalSessionTimeoutMinutes"] * 60
        for session in [s for s in self.by_key.values() if s.last_used < oldest]:
            self.end(session)
