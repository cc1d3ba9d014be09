"""`--mongoemu-real`: rolls back by copying, and only in databases that the fixtures created."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple
from uuid import uuid4

from bson.codec_options import CodecOptions
from bson.raw_bson import RawBSONDocument
from pymongo import MongoClient
from pymongo.monitoring import CommandListener, CommandStartedEvent

from mongoemu.testing.server import Server
from mongoemu_storage.namespaces import INTERNAL_DATABASES

_CREATING = frozenset({"insert", "update", "findAndModify", "create", "createIndexes"})
_NOT_SYSTEM = {"name": {"$not": {"$regex": r"^system\."}}}
_RAW = CodecOptions(RawBSONDocument)


class _Copy(NamedTuple):
    options: dict[str, Any]
    indexes: list[Any]
    documents: list[Any]


_State = dict[tuple[str, str], _Copy]


class _Segment(NamedTuple):
    """A stretch of time with one owner. It ends where the next segment starts."""

    owner: Hashable
    start: _State


def _redone(state: _State, before: _State, after: _State) -> _State:
    """`state`, with the edits that led from `before` to `after`."""
    result = {key: copy for key, copy in state.items() if key in after or key not in before}
    nothing = _Copy({}, [], [])
    for key, new in after.items():
        if new != (old := before.get(key)):
            old, own = old or nothing, state.get(key, nothing)
            result[key] = _Copy(
                own.options if key in state and new.options == old.options else new.options,
                _merged(own.indexes, old.indexes, new.indexes, "name"),
                _merged(own.documents, old.documents, new.documents, "_id"),
            )
    return result


def _merged(items: list[Any], before: list[Any], after: list[Any], key: str) -> list[Any]:
    """Like `_redone`, for indexes or documents, which `key` identifies."""
    own, old, new = ({repr(item[key]): item for item in each} for each in (items, before, after))
    kept = {name: item for name, item in own.items() if name in new or name not in old}
    changed = {name: item for name, item in new.items() if item != old.get(name)}
    return list((kept | changed).values())


class RealMongoDB(CommandListener):
    """A real MongoDB. It listens to the fixtures' clients to learn which databases they create."""

    server: Server | None = None

    def __init__(self, uri: str, client_options: dict[str, Any]) -> None:
        self.uri = self.fixtures_uri = uri
        self._segments: list[_Segment] = []
        self.db_name = f"mongoemu_{uuid4().hex[:16]}"
        self.listeners: Sequence[Any] = (self,)
        unobserved: dict[str, Any] = {**client_options, "event_listeners": []}
        self._client: MongoClient[Any] = MongoClient(uri, **unobserved)
        self._made = {self.db_name}
        self._others = set(INTERNAL_DATABASES)

    def started(self, event: CommandStartedEvent) -> None:
        db = event.database_name
        if event.command_name in _CREATING and db not in self._made and db not in self._others:
            (self._others if db in self._client.list_database_names() else self._made).add(db)

    def succeeded(self, event: object) -> None:
        pass

    failed = succeeded

    def attribute_to(self, owner: Hashable) -> None:
        segments = self._segments
        if not segments or segments[-1].owner != owner:
            state = self._save()
            if segments and segments[-1].start == state:  # most fixtures write nothing
                segments.pop()
            segments.append(_Segment(owner, state))

    def undo(self, owners: Collection[Hashable], next_owner: Hashable) -> None:
        segments, now = self._segments, self._save()
        state = segments[0].start if segments else now
        self._segments = []
        for segment, end in zip(segments, [*(each.start for each in segments[1:]), now]):
            if segment.owner not in owners and segment.start != end:
                self._segments.append(_Segment(segment.owner, state))
                state = end if state == segment.start else _redone(state, segment.start, end)
        if state != now:
            self._restore(state)
        self._made = {self.db_name, *(db for db, _ in state)}  # others may reuse dropped names
        self._segments.append(_Segment(next_owner, state))

    def prepare_for_test(self, owner: Hashable) -> None:
        pass

    def report_sections(self) -> list[tuple[str, str]]:
        return []

    def _save(self) -> _State:
        state = {}
        for db in tuple(self._made):
            for entry in self._client[db].list_collections(filter=_NOT_SYSTEM):
                collection = self._client[db].get_collection(entry["name"], _RAW)
                is_view = entry["type"] == "view"
                state[db, entry["name"]] = _Copy(
                    entry["options"],
                    [] if is_view else list(collection.list_indexes()),
                    [] if is_view else list(collection.find()),
                )
        return state

    def _restore(self, state: _State) -> None:
        for db in tuple(self._made):
            self._client.drop_database(db)
        for (db, name), copy in state.items():
            self._client[db].command({"create": name, **copy.options})
            if copy.documents:
                self._client[db][name].insert_many(copy.documents, bypass_document_validation=True)
            if indexes := [spec for spec in copy.indexes if dict(spec["key"]) != {"_id": 1}]:
                self._client[db].command("createIndexes", name, indexes=indexes)

    def close(self) -> None:
        with self._client:
            self._restore({})
