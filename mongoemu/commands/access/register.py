"""Writes users and roles to their collections, for the commands that manage them."""

from collections.abc import Callable
from typing import Any

from mongoemu.commands.table import command
from mongoemu.execution.writes.writer import Writer
from mongoemu.node.operation import Handler, Operation
from mongoemu.node.users.directory import COLLECTIONS, Name, parse_name
from mongoemu.node.users.restrictions import RESTRICTIONS
from mongoemu.query.fields import STRING, Kind
from mongoemu.query.indexes import make_index
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.types import NUMBER_TYPES, Document

_VERSIONS = Namespace("admin", "system.version")
_AUTH_SCHEMA = {"_id": "authSchema", "currentVersion": 5}
_EXISTS_CODES = {"role": 51002, "user": 51003}


class Register:
    """The stored users or the stored roles, as `kind` says: "user" or "role"."""

    def __init__(self, operation: Operation, kind: str) -> None:
        self._operation = operation
        self._kind = kind
        self._directory = operation.node.directory
        self._writer = Writer(operation, COLLECTIONS[kind])

    def names(self, db: str | None = None) -> list[Name]:
        return sorted(name for name in self._directory.records(self._kind) if db in (None, name.db))

    def selected(self, selector: Any) -> list[Name]:
        """The names that `usersInfo` or `rolesInfo` asks for. They need not exist."""
        db = self._operation.db
        if selects_all(selector):
            return self.names(db)
        values = selector if type(selector) is list else [selector]
        return [parse_name(self._kind, value, db) for value in values]

    def get(self, name: Name) -> Document | None:
        return self._directory.document(self._kind, name)

    def add(self, name: Name, document: Document) -> None:
        if self.get(name) is not None:
            message = f'{self._kind.title()} "{name}" already exists'
            raise MongoError(_EXISTS_CODES[self._kind], message)
        self._table()
        self._writer.insert([{"_id": f"{name.db}.{name.name}", **_as_stored(document)}])

    def replace(self, name: Name, document: Document) -> None:
        old = self._directory.records(self._kind)[name]
        self._writer.replace(self._table(), old, _as_stored(document), None)

    def remove(self, names: list[Name]) -> None:
        records = self._directory.records(self._kind)
        for name in names:
            self._writer.delete(self._table(), records[name])

    def _table(self) -> Table:
        operation, namespace = self._operation, self._writer.namespace
        if (table := self._writer.table()) is None:
            table = self._writer.created_table()
            key = {self._kind: 1, "db": 1}
            spec = {"v": 2, "key": key, "name": f"{self._kind}_1_db_1", "unique": True}
            index = make_index(spec, namespace)
            operation.node.catalog.add_indexes(table.collection, [index])
            _record_schema(Writer(operation, _VERSIONS))
        return table


def _as_stored(document: Document) -> Document:
    return {name: value for name, value in document.items() if name != RESTRICTIONS or value != []}


def _record_schema(versions: Writer) -> None:
    """mongodump and mongorestore read the version of the users' format."""
    records = versions.created_table().collection.records.heap
    if all(record.document["_id"] != _AUTH_SCHEMA["_id"] for record in records):
        versions.insert([_AUTH_SCHEMA])


def grant_command(name: str, field: str, kind: Kind) -> Callable[[Handler], Handler]:
    """Declare a command that grants or revokes the roles or privileges in `field`."""
    return command(name, {name: STRING, field: kind}, required=[field], writes=True)


def selects_all(selector: Any) -> bool:
    return type(selector) in NUMBER_TYPES and not compare(selector, 1)


def subject(operation: Operation) -> Name:
    """The user or role that is the command's value."""
    name = operation.arguments.get(operation.command.name, "")
    if "\0" in name:
        raise MongoError(codes.InvalidNamespace, "namespaces cannot have embedded null characters")
    return Name(name, operation.db)


def non_empty(operation: Operation, field: str) -> list[Any]:
    values: list[Any] = operation.arguments[field]
    if not values:
        raise bad_value(f'{operation.command.name} command requires a non-empty "{field}" array')
    return values
