"""The fixtures on a real MongoDB, where they undo writes only in databases that they made."""

from collections.abc import Sequence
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


class RealMongoDB(CommandListener):
    """It listens to the fixtures' clients, to learn which databases their writes bring about."""

    server: Server | None = None

    def __init__(self, uri: str, client_options: dict[str, Any]) -> None:
        self.uri = uri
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

    def save(self) -> _State:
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

    def has_changed(self, state: _State) -> bool:
        return self.save() != state

    def discard(self, state: _State) -> None:
        pass

    def roll_back(self, state: _State) -> None:
        for db in tuple(self._made):
            self._client.drop_database(db)
        self._made = {self.db_name, *(db for db, _ in state)}  # a dropped name is anybody's again
        for (db, name), copy in state.items():
            self._client[db].command({"create": name, **copy.options})
            if copy.documents:
                self._client[db][name].insert_many(copy.documents, bypass_document_validation=True)
            if indexes := [spec for spec in copy.indexes if dict(spec["key"]) != {"_id": 1}]:
                self._client[db].command("createIndexes", name, indexes=indexes)

    def last_commands(self) -> list[str]:
        return []

    def close(self) -> None:
        with self._client:
            self.roll_back({})
