"""The files that mongodump writes for a collection: its metadata, and its documents as BSON."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from mongoemu.launch.seeding.extended_json import read_documents
from mongoemu.launch.seeding.steps import Step, inserts, load_error, read_bytes
from mongoemu.query.fields import OBJECT, STRING, Fields, array_of
from mongoemu_storage.namespaces import BUCKETS_PREFIX, Namespace
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_METADATA = Fields(
    {"options": OBJECT, "indexes": array_of(OBJECT), "collectionName": STRING}, allow_unknown=True
)
_SKIPPED = ("system.version", "system.views", "system.profile")
_MERGED = {"system.users": "tempUsersCollection", "system.roles": "tempRolesCollection"}
_AS_DUMPED = {"bypassDocumentValidation": True, "bypassEmptyTsReplacement": True}


def dump_steps(db: str, stem: str, data: Path | None, metadata: Path | None) -> Iterator[Step]:
    described = {} if metadata is None else _read_metadata(metadata)
    name = described.get("collectionName", unquote(stem)).removeprefix("$admin.")
    if name in _SKIPPED or db in ("config", "local"):
        return
    if name in _MERGED:
        yield from _merge(data, _MERGED[name])
        return
    place, options = str(metadata or data), described.get("options", {})
    yield Step(place, db, {"create": name, **options})
    if data is not None:
        has_buckets = data.name.startswith(BUCKETS_PREFIX)
        target = Namespace(db, BUCKETS_PREFIX + name if has_buckets else name)
        yield from inserts(data, target, _documents(data), **_AS_DUMPED)
    # An index that has no collation would otherwise be given the collection's.
    binary = {"collation": {"locale": "simple"}} if "collation" in options else {}
    indexes = [
        {field: value for field, value in (binary | index).items() if field != "ns"}
        for index in described.get("indexes", ())
        if index.get("name") != "_id_" and not index.get("clustered")
    ]
    if indexes:
        yield Step(place, db, {"createIndexes": name, "indexes": indexes})


def _read_metadata(path: Path) -> Document:
    place, document = next(read_documents(path), (str(path), {}))
    try:
        return _METADATA(document, "metadata")
    except MongoError as error:
        raise load_error(place, error.message) from None


def _merge(data: Path | None, field: str) -> Iterator[Step]:
    """Merge dumped users or roles with the existing ones, as mongorestore does."""
    if data is not None:
        staging = Namespace("admin", "tempusers")
        yield from inserts(data, staging, _documents(data))
        yield Step(str(data), "admin", {"_mergeAuthzCollections": 1, field: str(staging), "db": ""})
        yield Step(str(data), "admin", {"drop": staging.name})


def _documents(path: Path) -> Iterator[tuple[str, bytes]]:
    data, at, number = read_bytes(path), 0, 1
    while at < len(data):
        place, size = f"{path}, document {number}", int.from_bytes(data[at : at + 4], "little")
        if not 5 <= size <= len(data) - at:
            raise load_error(place, "the file is cut short, or is not BSON")
        yield place, data[at : at + size]
        at, number = at + size, number + 1
