"""What stops a write: a duplicate key, or a transaction that holds what the write needs."""

from collections.abc import Callable
from typing import Protocol

from mongoemu_storage.indexes import Index, IndexKey
from mongoemu_storage.values.types import Document


class ClaimHolder(Protocol):
    """A transaction, as the writers that wait for it see it."""

    open: bool
    on_end: list[Callable[[], object]]


class DuplicateKey(Exception):
    """A write would repeat a key of a unique index. The query layer words the client's error."""

    def __init__(self, index: Index, key: IndexKey, document: Document) -> None:
        self.index = index
        self.key = key
        self.document = document


class Blocked(Exception):
    """A transaction holds what a plain write needs. Wait for its end, then match again."""

    def __init__(self, holder: ClaimHolder) -> None:
        self.holder = holder
