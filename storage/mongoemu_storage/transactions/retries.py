"""What a session's latest retryable write or transaction did, so that a retry repeats nothing."""

from collections.abc import Callable

from mongoemu_storage.values.types import Document


class RetryRecord:
    __slots__ = ("committed", "number", "results", "saved")

    def __init__(self, number: int) -> None:
        self.number = number  # txnNumber
        self.committed = False  # it was a transaction, and it committed
        self.results: dict[int, Document] = {}  # by statement id
        self.saved = 0  # how many results are already on disk


class RetryRecords:
    """The results of retryable writes. Each changes with its write, so both are synced together."""

    def __init__(self) -> None:
        self.by_session: dict[bytes, RetryRecord] = {}
        self.unsaved: set[bytes] | None = None  # sessions to store; a set only with `--dbpath`
        self.on_change: Callable[[bytes, RetryRecord | None], None] | None = None

    def save(self, session: bytes, record: RetryRecord) -> None:
        self.by_session[session] = record
        if self.unsaved is not None:
            self.unsaved.add(session)
        if self.on_change is not None:
            self.on_change(session, record)

    def discard(self, session: bytes) -> None:
        if self.by_session.pop(session, None) is not None and self.unsaved is not None:
            self.unsaved.add(session)
        if self.on_change is not None:
            self.on_change(session, None)
