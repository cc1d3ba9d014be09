"""`local.oplog.rs`: the change log as a read-only table of mongod's oplog entries."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NoReturn

from bson import Binary, Int64, Timestamp

from mongoemu.changes.descriptions import operation_description, state_before
from mongoemu.changes.events import transaction_fields
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index, IndexKey
from mongoemu_storage.log.entries import SEARCH_INDEXES, Change, Source
from mongoemu_storage.namespaces import OPLOG, PROFILE, SYSTEM_VIEWS
from mongoemu_storage.records import Record
from mongoemu_storage.tables import DerivedTable
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.types import Document, cluster_time, date_from_millis, timestamp

_UUID = Binary(bytes.fromhex("6f706c6f672e42738000000000000000"), 4)
_LARGEST_ENTRY = codec.MAX_DOCUMENT_BYTES + 16 * 1024
_END_OF_TIME = 2**64
_NO_PREVIOUS = {"ts": Timestamp(0, 0), "t": Int64(-1)}
_TERM_AND_VERSION = {"t": Int64(1), "v": Int64(2)}
_LETTERS = {"insert": "i", "update": "u", "replace": "u", "delete": "d"}
_VIEW_LETTERS = {"create": "i", "modify": "u", "drop": "d"}

AsBuckets = Callable[[Change], list[Change]]
"""Turns a change to a time series into the changes that mongod makes to its view and buckets."""


class Oplog(DerivedTable):
    """An entry for each commit, made when it is read. Its record id is its time.

    The first entry is a no-op, which marks where the log's history begins.
    """

    def __init__(
        self, catalog: Catalog, as_buckets: AsBuckets, end: Callable[[], int], query: Any = None
    ) -> None:
        """Entries whose `ts` rules them out of the filter `query` may be left out."""
        self.log = log = catalog.log
        self._catalog = catalog
        self._as_buckets = as_buckets
        self._end = end  # how much of the log the reader's member has
        self._earliest = max([0, *_bounds(query, ("$gt", "$gte", "$eq"))])
        self._latest = min([_END_OF_TIME, *_bounds(query, ("$lt", "$lte", "$eq"))])
        options = {"capped": True, "size": log.limit_bytes, "autoIndexId": False}
        self._collection = Collection(Source(OPLOG, _UUID, options), (), log)

    @property
    def collection(self) -> Collection:
        return self._collection

    @property
    def count(self) -> int:
        changes = self.log.between(self.log.start, max(self._end(), self.log.start))
        return 1 + len({change.time for change in changes if _is_replicated(change)})

    @property
    def version(self) -> int:
        return 0

    def get(self, record_id: int) -> Record | None:
        records, _ = self._read(record_id + 1, True, 1)
        return records[0] if records and records[0].id == record_id else None

    def lookup(self, index: Index, key: IndexKey) -> NoReturn:
        raise unsupported(f"indexes on {OPLOG}")

    def _read(
        self, after: int | None, reverse: bool, count: int
    ) -> tuple[list[Record], int | None]:
        log = self.log
        earliest, latest = self._earliest, self._latest
        if after is not None and reverse:
            latest = min(latest, after - 1)
        elif after is not None:
            if after < log.floor and earliest <= log.floor:
                message = "CollectionScan died due to position in capped collection being deleted."
                raise MongoError(codes.CappedPositionLost, message)
            earliest = max(earliest, after + 1)
        start = log.position_of(earliest)
        end = max(start, min(log.position_of(latest + 1), self._end()))
        low, high = self._whole_commits(start, end, reverse, count)
        changes = log.between(low, high)
        records = self._records(changes)
        beginning = max(log.floor, log.first_time)
        if low == start and earliest <= beginning <= latest:
            records.insert(0, _record(beginning, (beginning >> 32) * 1000, _no_op()))
        if reverse:
            return records[::-1], changes[0].time if low > start else None
        return records, changes[-1].time if high < end else None

    def _whole_commits(self, start: int, end: int, reverse: bool, count: int) -> tuple[int, int]:
        """About `count` changes from one end of a stretch of the log."""
        if end - start <= count:
            return start, end
        edge = end - count if reverse else start + count
        time = self.log.between(edge, edge + 1)[0].time
        return (
            (self.log.position_of(time), end)
            if reverse
            else (start, self.log.position_of(time + 1))
        )

    def _records(self, changes: list[Change]) -> list[Record]:
        records = []
        for time, group in groupby(filter(_is_replicated, changes), lambda change: change.time):
            commit = list(group)
            first, operations = commit[0], [each for c in commit for each in self._operations(c)]
            if len(operations) == 1 and first.origin is None:
                records.append(_record(time, first.wall, operations[0]))
                continue
            session = dict(reversed(transaction_fields(first).items()))
            fields = {**session, "op": "c", "ns": "admin.$cmd", "o": {"applyOps": operations}}
            link = {"prevOpTime": _NO_PREVIOUS} if session else {}
            records.append(_record(time, first.wall, fields, link))
        return records

    def _operations(self, change: Change) -> Iterator[Document]:
        for each in self._as_buckets(change) if change.source.time_series else [change]:
            namespace, _, options, _ = each.source
            if "viewOn" in options:
                yield _view_operation(
                    each, self._catalog.get(namespace._replace(name=SYSTEM_VIEWS))
                )
            else:
                yield _operation(each)


def _bounds(query: Any, operators: Sequence[str]) -> Iterator[int]:
    if type(query) is not dict:
        return
    conditions = query["ts"] if type(query.get("ts")) is dict else {"$eq": query.get("ts")}
    for operator in operators:
        if type(operand := conditions.get(operator)) is Timestamp:
            yield cluster_time(operand)
    for branch in query["$and"] if type(query.get("$and")) is list else ():
        yield from _bounds(branch, operators)


def _is_replicated(change: Change) -> bool:
    db, name = change.source.namespace
    return db != OPLOG.db and name != PROFILE and change.kind != SEARCH_INDEXES


def _no_op() -> Document:
    return {"op": "n", "ns": "", "o": {"msg": "initiating set"}}


def _record(time: int, wall: int, fields: Document, link: Document | None = None) -> Record:
    stamp = {"ts": timestamp(time), **_TERM_AND_VERSION, "wall": date_from_millis(wall)}
    entry = {**fields, **stamp, **(link or {})}
    if fields["op"] == "n":  # the set was initiated before its first term
        del entry["t"]
    raw = codec.encode(entry)
    if len(raw) > _LARGEST_ENTRY:
        raise unsupported("reading the oplog entry of a commit of more than 16 MB")
    return Record(time, raw, entry)


def _operation(change: Change) -> Document:
    source = change.source
    if change.record_id:
        key = codec.decode(change.key)
        head = {"op": _LETTERS[change.kind], "ns": str(source.namespace), "ui": source.uuid}
        if change.kind == "delete":
            return {**head, "o": key}
        if change.detail is None:
            return {**head, "o": codec.decode(change.after or b""), "o2": key}
        return {**head, "o": {"$v": 2, "diff": change.detail}, "o2": key}
    uuid = {} if source.uuid is None else {"ui": source.uuid}
    return {"op": "c", "ns": f"{source.namespace.db}.$cmd", **uuid, **_command(change)}


def _view_operation(change: Change, views: Collection | None) -> Document:
    """mongod keeps views as documents in the collection `views`."""
    namespace = change.source.namespace
    key = {"_id": str(namespace)}
    head: Document = {"op": _VIEW_LETTERS[change.kind], "ns": f"{namespace.db}.{SYSTEM_VIEWS}"}
    if views is not None:
        head["ui"] = views.source.uuid
    if change.kind == "drop" or change.detail is None:
        return {**head, "o": key}
    return {**head, "o": {**key, **change.detail["options"]}, "o2": key}


def _command(change: Change) -> Document:
    detail: Any = change.detail
    namespace = change.source.namespace
    description = operation_description(change) or {}
    dropped = {"o2": {"numRecords": detail["count"]}} if detail and "count" in detail else {}
    match change.kind:
        case "create" | "drop":
            return {"o": {change.kind: namespace.name, **description}, **dropped}
        case "createIndexes" if len(detail["indexes"]) == 1 and "build" not in detail:
            return {"o": {"createIndexes": namespace.name, **detail["indexes"][0]}}
        case "startIndexBuild" | "createIndexes":
            step = "commitIndexBuild" if change.kind == "createIndexes" else change.kind
            build = detail.get("build", Binary(change.time.to_bytes(16), 4))  # none in format 1
            return {"o": {step: namespace.name, "indexBuildUUID": build, **description}}
        case "dropIndexes":
            (spec,) = detail["indexes"]
            return {"o": {"dropIndexes": namespace.name, "index": spec["name"]}, "o2": spec}
        case "modify":
            before = {f"{name}_old": options for name, options in state_before(change).items()}
            return {"o": {"collMod": namespace.name, **description}, "o2": before}
        case "rename":
            command = {"renameCollection": str(namespace), "to": detail["to"], "stayTemp": False}
            target = {"dropTarget": change.dropped_uuid} if change.dropped_uuid else {}
            return {"o": command | target, **dropped}
    return {"o": {"dropDatabase": 1}, "fromMigrate": False}
