"""The indexes, options and views that an application has made, and so believes to exist.

An ODM creates a unique index once, on first use. If a rollback removed it, later tests would save
duplicates unnoticed. So these survive a rollback while the client that made them is alive.

The server sees connections, not clients. A client has left when it ends its sessions or its
connection closes. But pools replace connections, so a connection that predates the test, or that
the server cut, counts as alive while another with the same handshake is open.
"""

from mongoemu.execution.kinds.choice import kind_for
from mongoemu.node.client import Client
from mongoemu.node.command import Reply
from mongoemu.node.operation import Handler, Operation
from mongoemu.node.state import Node
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.indexes import Index
from mongoemu_storage.namespaces import SYSTEM_VIEWS, Namespace
from mongoemu_storage.transactions.edits import (
    Blueprint,
    put_index,
    put_options,
    put_search_indexes,
)
from mongoemu_storage.values.types import Document

FIXTURES_DRIVER = "mongoemu"  # marks a fixture's client, in its handshake's driver name

_MAKING_SEARCH = frozenset({"createSearchIndexes", "updateSearchIndex"})
_MAKING = _MAKING_SEARCH | {"create", "createIndexes", "collMod"}
_DROPPING = frozenset(
    {"drop", "dropIndexes", "dropSearchIndex", "dropDatabase", "renameCollection"}
)
CATALOG_COMMANDS = _MAKING | _DROPPING | {"endSessions"}


def _is_application(client: Client) -> bool:
    return FIXTURES_DRIVER not in str((client.metadata or {}).get("driver"))


def _is_connected(node: Node, client: Client) -> bool:
    return client.id in node.clients and not client.has_left()


def is_connected_app(node: Node, client: Client) -> bool:
    return _is_application(client) and _is_connected(node, client)


class _Believer:
    has_closed = False
    is_lasting = False
    is_awaited = False  # the server has cut it off, and it has yet to come back

    def __init__(self, client: Client) -> None:
        self.client = client
        self.sessions: set[bytes] = set()

    def is_there(self, node: Node) -> bool:
        if self.has_closed:
            return False
        if _is_connected(node, self.client) or (self.is_lasting and self._has_twin(node)):
            self.is_awaited = False
            return True
        return self.is_awaited

    def _has_twin(self, node: Node) -> bool:
        metadata = self.client.metadata
        return any(
            each.metadata == metadata and not each.has_left() for each in node.clients.values()
        )


class _Belief:
    """An application's belief in an index or, without one, in a collection's or view's options."""

    was_put_back = False

    def __init__(self, blueprint: Blueprint, index: Index | None) -> None:
        self.blueprint = blueprint
        self.index = index
        self.believers: set[_Believer] = set()

    @property
    def content(self) -> Document:
        return self.blueprint.source.options if self.index is None else self.index.spec

    def holds(self, catalog: Catalog) -> bool:
        collection = catalog.get(self.blueprint.source.namespace)
        if collection is None:
            return False
        if self.index is None:
            return collection.options == self.content
        return any(index.spec == self.content for index in collection.indexes)

    def put_back(self, catalog: Catalog) -> None:
        self.was_put_back = True
        source = self.blueprint.source
        collection = catalog.get(source.namespace)
        if self.index is not None:
            collection = collection or self.blueprint.without_validator().create(catalog)
            put_index(catalog, collection, self.index)
        elif collection is not None and _may_take(collection, source.options):
            put_options(catalog, collection, source.options)
        elif collection is None or not collection.count:  # never replace a collection that has data
            self.blueprint.create(catalog)


class _SearchBelief(_Belief):
    def __init__(self, blueprint: Blueprint, search_index: Document) -> None:
        super().__init__(blueprint, None)
        self._search_index = search_index

    @property
    def content(self) -> Document:
        return {name: self._search_index[name] for name in ("name", "type", "definition")}

    def holds(self, catalog: Catalog) -> bool:
        collection = catalog.get(self.blueprint.source.namespace)
        indexes = collection.source.search_indexes if collection else ()
        return any(self.content.items() <= index.items() for index in indexes)

    def put_back(self, catalog: Catalog) -> None:
        self.was_put_back = True
        collection = catalog.get(self.blueprint.source.namespace)
        collection = collection or self.blueprint.without_validator().create(catalog)
        put_search_indexes(catalog, collection, {self.content["name"]: self._search_index})


def _may_take(collection: Collection, options: Document) -> bool:
    """Whether `collMod` could give it these options."""
    old = collection.options
    return (
        type(kind_for(old)) is type(kind_for(options))
        and old.get("collation") == options.get("collation")
        and all((name in old) == (name in options) for name in ("capped", "clusteredIndex"))
    )


class Beliefs:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._beliefs: dict[tuple[Namespace, str | None], _Belief] = {}  # by the index's name
        self._believers: dict[int, _Believer] = {}  # by connection
        self._has_doubts = False
        self._has_stale = False  # one that was put back is no longer believed

    async def observe(self, operation: Operation, proceed: Handler, is_undoable: bool) -> Reply:
        name = operation.command.name
        if not _is_application(operation.client):
            return await proceed(operation)
        if name in _DROPPING:
            catalog = self._node.catalog
            held = {b for b in self._beliefs.values() if not b.was_put_back and b.holds(catalog)}
            reply = await proceed(operation)
            self._forget(
                [k for k, b in self._beliefs.items() if b in held and not b.holds(catalog)]
            )
            return reply
        reply = await proceed(operation)
        if name == "endSessions":
            self._note_closing(operation)
        elif is_undoable and (collection := self._node.catalog.get(operation.namespace)):
            self._note_making(operation, collection)
        return reply

    def note_end(self, older_clients: int, has_hung_up: bool) -> None:
        """Record that an owner has ended. `has_hung_up`: the server cut connections during it."""
        for believer in self._believers.values():
            is_older = believer.client.id <= older_clients
            believer.is_lasting = is_older or has_hung_up
            believer.is_awaited |= is_older and has_hung_up

    def review(self) -> bool:
        """Forget the beliefs of clients that have left. True if a restored one must now go."""
        gone = {each for each in self._believers.values() if not each.is_there(self._node)}
        if gone:
            for believer in gone:
                del self._believers[believer.client.id]
            for belief in self._beliefs.values():
                belief.believers -= gone
            self._forget([key for key, belief in self._beliefs.items() if not belief.believers])
        self._has_doubts = any(not each.is_lasting for each in self._believers.values())
        has_stale, self._has_stale = self._has_stale, False
        return has_stale

    def take_doubts(self) -> bool:
        has_doubts, self._has_doubts = self._has_doubts, False
        return has_doubts

    def forget_missing(self) -> None:
        self._forget([k for k, b in self._beliefs.items() if not b.holds(self._node.catalog)])

    def are_missing(self) -> bool:
        return not all(belief.holds(self._node.catalog) for belief in self._beliefs.values())

    def put_back(self) -> None:
        catalog = self._node.catalog
        for key in sorted(self._beliefs, key=lambda each: each[1] is not None):
            belief = self._beliefs[key]
            if not belief.holds(catalog):
                belief.put_back(catalog)

    def _forget(self, keys: list[tuple[Namespace, str | None]]) -> None:
        for key in keys:
            self._has_stale |= self._beliefs.pop(key).was_put_back

    def _note_closing(self, operation: Operation) -> None:
        ended = {bytes(lsid["id"]) for lsid in operation.body["endSessions"]}
        for believer in self._believers.values():
            believer.has_closed |= not ended.isdisjoint(believer.sessions)

    def _note_making(self, operation: Operation, collection: Collection) -> None:
        catalog, arguments = self._node.catalog, operation.arguments
        if operation.command.name in _MAKING_SEARCH:
            given = arguments.get("indexes", [arguments])
            named = {each.get("id", each.get("name", "default")) for each in given}
            for each in collection.source.search_indexes:
                if each["id"] in named or each["name"] in named:
                    belief = _SearchBelief(Blueprint.of(collection), each)
                    # The NUL keeps it apart from ordinary indexes.
                    self._hold(operation, f"\0{each['name']}", belief)
            return
        if operation.command.name == "createIndexes":
            names = {spec.get("name") for spec in arguments["indexes"]}
            for index in collection.indexes:
                if index.name in names and not index.on_id:
                    self._believe(operation, collection, index)
            return
        for index in collection.indexes:  # a time series comes with one, and `collMod` changes them
            known = (collection.namespace, index.name) in self._beliefs
            if not index.on_id and (known or operation.command.name == "create"):
                self._believe(operation, collection, index)
        if collection.options or (collection.namespace, None) in self._beliefs:
            self._believe(operation, collection, None)
        definitions = catalog.get(Namespace(operation.db, SYSTEM_VIEWS))
        if collection.is_view_in_mongod and definitions is not None:
            self._believe(operation, definitions, None)

    def _believe(self, operation: Operation, collection: Collection, index: Index | None) -> None:
        belief = _Belief(Blueprint.of(collection), index and index.empty_copy())
        self._hold(operation, index.name if index else None, belief)

    def _hold(self, operation: Operation, name: str | None, belief: _Belief) -> None:
        client, key = operation.client, (belief.blueprint.source.namespace, name)
        believer = self._believers.setdefault(client.id, _Believer(client))
        if operation.session is not None:
            believer.sessions.add(bytes(operation.session.lsid["id"]))
        if (earlier := self._beliefs.get(key)) is not None:
            if earlier.content == belief.content:
                belief = earlier
            else:
                self._forget([key])
        self._beliefs[key] = belief
        belief.believers.add(believer)
