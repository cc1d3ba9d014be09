"""`--max-memory`: how much the data may take.

A write only subtracts the most that it can take from the room that was left at the last count.
The data is counted again when that room is used up.
"""

from collections.abc import Callable, Iterable
from functools import cached_property

from mongoemu.node.limits import machine
from mongoemu.node.settings import Settings
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.indexed import IndexedRecords
from mongoemu_storage.log.changelog import DEFAULT_LIMIT_BYTES
from mongoemu_storage.transactions.transaction import Transaction
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

_MB = 1024 * 1024
_LOG_BYTES_ON_DISK = 512 * _MB
_LOG_SHARE = 8  # the change log may take an eighth of all memory
# A record is held as BSON and decoded. What that takes depends on how many values it has.
_LEAST_FACTOR, _MOST_FACTOR = 2, 10
_BYTES_A_ZERO = 30  # zero bytes end names and pad numbers, so their count estimates the values
_RECORD_BYTES = 300
_INDEX_ENTRY_BYTES = 150
_SAMPLE_RECORDS, _SAMPLE_BYTES = 8, 16 * 1024
_ALL = 0.95  # beyond this share of memory, the system may kill the process
_MOST_UNCOUNTED = 1 / 16  # recount after this share of the limit: claims omit overheads


def log_bytes(settings: Settings) -> tuple[int, int]:
    """The change log's usual size, and the most that it may grow to beside the data."""
    ceiling = machine.memory_bytes() // _LOG_SHARE
    if settings.oplogSize is not None:
        return int(settings.oplogSize * _MB), ceiling
    usual = DEFAULT_LIMIT_BYTES if settings.dbpath is None else _LOG_BYTES_ON_DISK
    return min(usual, ceiling // 2), ceiling


class Memory:
    def __init__(
        self, settings: Settings, catalog: Catalog, transactions: Iterable[Transaction]
    ) -> None:
        self._settings = settings
        self._catalog = catalog
        self._transactions = transactions  # a live view of those that are open
        self._room = 0
        self._stored_bytes = 0
        # Each returns the bytes of other data, such as search indexes.
        self.others: list[Callable[[], int]] = []

    @cached_property
    def limit(self) -> int:
        """The limit on data: by default half of all memory. The log and queries need the rest."""
        megabytes = self._settings.max_memory
        return machine.memory_bytes() // 2 if megabytes is None else int(megabytes * _MB)

    def claim(self, size: int) -> None:
        """Raise unless the data may grow by this much BSON."""
        self._room -= size * _MOST_FACTOR
        if self._room < 0:
            used = self.used()
            if used + size * _LEAST_FACTOR > self.limit:
                raise MongoError(
                    codes.ExceededMemoryLimit,
                    f"mongoemu holds all data in memory, and it has reached {used // _MB} MB of "
                    f"the {self.limit // _MB} MB allowed; remove some, or raise --max-memory",
                )
            self._room = int((self.limit - used) * _MOST_UNCOUNTED)

    def claim_stored(self, size: int) -> None:
        """Raise unless this much more BSON may be read from the disk at the start.

        What `claim` has admitted always passes, so this does not rely on the estimate in `used`.
        """
        self._stored_bytes += size
        if self._stored_bytes * _LEAST_FACTOR > self.limit or machine.is_nearly_full(_ALL):
            raise MongoError(
                codes.ExceededMemoryLimit,
                f"mongoemu holds all data in memory, and this needs more than the "
                f"{self.limit // _MB} MB allowed; give it more memory, or raise --max-memory",
            )

    def shed_history(self) -> None:
        """When the process is out of memory, forget the older half of the change log.

        Otherwise nothing would free any, and the server could not even take a connection.
        """
        log = self._catalog.log
        if log.bytes > _MB and machine.is_nearly_full(_ALL):
            middle = log.changes[len(log.changes) // 2]
            log.give_up(max(log.start, min(log.position_of(middle.time), log.durable_end)))

    def claim_entries(self, count: int) -> None:
        """Raise unless this many new index entries fit."""
        self.claim(count * _INDEX_ENTRY_BYTES // _LEAST_FACTOR)

    def used(self) -> int:
        """The estimated memory of all data, including the writes of open transactions."""
        pending = [new for t in self._transactions for _, _, new, _ in t.writes if new]
        held = sum(_footprint(collection.records) for collection in self._catalog)
        held += sum(footprint() for footprint in self.others)
        return held + sum(
            _RECORD_BYTES + int(len(record.raw) * _factor(record.raw[:_SAMPLE_BYTES]))
            for record in pending
        )


def _footprint(records: IndexedRecords) -> int:
    heap = records.heap
    if not heap.count:
        return 0
    ends = heap.read(None, False, _SAMPLE_RECORDS) + heap.read(None, True, _SAMPLE_RECORDS)
    factor = _factor(b"".join([record.raw[:_SAMPLE_BYTES] for record in ends]))
    entries = sum(max(heap.count, len(index.postings)) for index in records.indexes)
    return int(heap.size * factor) + heap.count * _RECORD_BYTES + entries * _INDEX_ENTRY_BYTES


def _factor(sample: bytes) -> float:
    """The bytes of memory for each byte of such BSON. Long runs of zeros are binary data."""
    zeros = sample.count(0) - 16 * sample.count(bytes(16))
    return min(_MOST_FACTOR, _LEAST_FACTOR + _BYTES_A_ZERO * zeros / len(sample))
