"""Stored documents, and the heap that keeps them in natural order."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import attrgetter

from mongoemu_storage.values.codec.sharing import with_shared_names
from mongoemu_storage.values.columns import Column
from mongoemu_storage.values.types import Document

_PAGE_BITS = 9
PAGE_SIZE = 1 << _PAGE_BITS
_SHARED_TOGETHER = 64
_id_of = attrgetter("id")


class Record:
    """One version of a document: its bytes, for replies, and its decoded form, for queries.

    Its content never changes. A document's versions share an `id`, which gives the natural order.
    """

    __slots__ = ("document", "id", "raw")

    def __init__(self, id: int, raw: bytes, document: Document) -> None:
        self.id = id
        self.raw = raw
        self.document = document


class Page(list[Record]):
    """The records of one of a heap's pages. All scans share it until the page is written to."""

    __slots__ = ("documents",)

    def __init__(self, records: Iterable[Record]) -> None:
        super().__init__(records)
        self.documents = Column(documents_of(self))


def documents_of(records: Iterable[Record]) -> list[Document]:
    return [record.document for record in records]


def column_of(records: list[Record]) -> list[Document]:
    """Like `documents_of`, but the list may be shared: never change it or store it as a value."""
    return records.documents if type(records) is Page else documents_of(records)


def _share_names(records: list[Record]) -> None:
    """Save memory by letting records that were inserted singly share their field names."""
    for record, document in zip(records, with_shared_names(documents_of(records))):
        record.document = document


class Heap:
    """Records by id. They lie in small pages, so that a scan resumes anywhere at once."""

    __slots__ = ("_numbers", "_pages", "_scanned", "count", "size")

    def __init__(self) -> None:
        self._pages: dict[int, dict[int, Record]] = {}
        self._numbers: list[int] = []
        self._scanned: dict[int, Page] = {}
        self.count = 0
        self.size = 0

    def __iter__(self) -> Iterator[Record]:
        for number in self._numbers:
            yield from self._pages[number].values()

    def get(self, record_id: int) -> Record | None:
        page = self._pages.get(record_id >> _PAGE_BITS)
        return None if page is None else page.get(record_id)

    def absent(self, record_ids: Iterable[int]) -> list[int]:
        pages = self._pages
        return [each for each in record_ids if each not in pages.get(each >> _PAGE_BITS, ())]

    def fetch(self, record_ids: Iterable[int]) -> list[Record]:
        pages = self._pages
        return [pages[record_id >> _PAGE_BITS][record_id] for record_id in record_ids]

    def add(self, record: Record) -> None:
        number = record.id >> _PAGE_BITS
        self._scanned.pop(number, None)
        page = self._pages.get(number)
        if page is None:
            self._pages[number] = {record.id: record}
            insort(self._numbers, number)
        elif record.id > next(reversed(page)):
            page[record.id] = record
            if record.id % _SHARED_TOGETHER == _SHARED_TOGETHER - 1:
                _share_names(list(islice(reversed(page.values()), _SHARED_TOGETHER)))
        else:  # a late commit, or a restore
            self._pages[number] = dict(sorted([*page.items(), (record.id, record)]))
        self.count += 1
        self.size += len(record.raw)

    def extend(self, records: list[Record]) -> None:
        """Add records whose ids ascend, and are above all that are here."""
        start = 0
        while start < len(records):
            number = records[start].id >> _PAGE_BITS
            stop = bisect_left(records, (number + 1) << _PAGE_BITS, start, key=_id_of)
            self._scanned.pop(number, None)
            if number not in self._pages:
                self._pages[number] = {}
                self._numbers.append(number)
            self._pages[number].update({record.id: record for record in records[start:stop]})
            if stop < len(records):
                # Prepare the full page for scans while its records are in the processor's cache.
                self._scanned[number] = Page(self._pages[number].values())
            start = stop
        self.count += len(records)
        self.size += sum([len(record.raw) for record in records])

    def replace(self, old: Record, new: Record) -> None:
        number = new.id >> _PAGE_BITS
        self._scanned.pop(number, None)
        self._pages[number][new.id] = new
        self.size += len(new.raw) - len(old.raw)

    def remove(self, record: Record) -> None:
        number = record.id >> _PAGE_BITS
        self._scanned.pop(number, None)
        page = self._pages[number]
        del page[record.id]
        if not page:
            del self._pages[number]
            del self._numbers[bisect_left(self._numbers, number)]
        self.count -= 1
        self.size -= len(record.raw)

    def read_page(self, after: int) -> list[Record]:
        """The records past the id `after`, up to the end of a page; none only at the end."""
        first = bisect_left(self._numbers, after >> _PAGE_BITS)
        for number in self._numbers[first : first + 2]:
            records = self._pages[number]
            if after < next(iter(records)):
                if number not in self._scanned:
                    self._scanned[number] = Page(records.values())
                return self._scanned[number]
            if after < next(reversed(records)):
                return [record for record in records.values() if record.id > after]
        return []

    def pages(self) -> dict[int, list[Record]]:
        """All records, by page number. A page is the same object until it is written to."""
        for number in self._pages.keys() - self._scanned.keys():
            self._scanned[number] = Page(self._pages[number].values())
        return dict(self._scanned)

    def read(self, after: int | None, reverse: bool, count: int) -> list[Record]:
        """The next `count` records past the id `after`; fewer only at the end."""
        numbers = self._numbers
        own_page = None if after is None else after >> _PAGE_BITS
        if reverse:
            start = len(numbers) if own_page is None else bisect_right(numbers, own_page)
            places = range(start - 1, -1, -1)
        else:
            places = range(0 if own_page is None else bisect_left(numbers, own_page), len(numbers))
        found: list[Record] = []
        for place in places:
            page = self._pages[numbers[place]]
            passed = 0
            if after is not None and numbers[place] == own_page:
                ids = list(page)
                passed = len(ids) - bisect_left(ids, after) if reverse else bisect_right(ids, after)
            records = reversed(page.values()) if reverse else page.values()
            found += islice(records, passed, passed + count - len(found))
            if len(found) == count:
                break
        return found
