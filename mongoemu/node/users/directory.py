"""Users and roles, which live in `admin.system.users` and `admin.system.roles` as in mongod."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from mongoemu.node.users.builtin_roles import builtin_grants
from mongoemu.node.users.privileges import PRIVILEGE, Grant, Privileges, parse_grant
from mongoemu.node.users.restrictions import restrictions_of
from mongoemu.query.fields import Kind, array_of
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document, type_name

COLLECTIONS = {
    "user": Namespace("admin", "system.users"),
    "role": Namespace("admin", "system.roles"),
}
_NEEDS_REMEMBERED = 1024


class Name(NamedTuple):
    """The name of a user or role. Its `kind`, "user" or "role", is the field that holds it."""

    name: str
    db: str

    def __str__(self) -> str:
        return f"{self.name}@{self.db}"

    def document(self, kind: str) -> Document:
        return {kind: self.name, "db": self.db}


def parse_name(kind: str, value: Any, db: str) -> Name:
    """Parse a user's or role's name. A plain string means that name in `db`."""
    if type(value) is str:
        return Name(value, db)
    title = f"{kind.title()}Name"
    if type(value) is not dict:
        raise bad_value(f"{title} must be either a string or an object")
    for field in (kind, "db"):
        if field not in value:
            raise bad_value(f"{title} must contain a field named: {field}")
        if type(value[field]) is not str:
            raise bad_value(
                f"{title} must contain a string field named: {field}. "
                f"But, has type {type_name(value[field])}",
            )
    return Name(value[kind], value["db"])


def _role_name(value: Any, _: str) -> Any:
    if type(value) is not str and type(value) is not dict:
        raise bad_value("Role name must be either a document or string")
    parse_name("role", value, "")
    return value


ROLE_NAMES: Kind = array_of(_role_name)


def role_names(values: list[Any], db: str) -> list[Name]:
    return list(dict.fromkeys(parse_name("role", value, db) for value in values))


def role_documents(names: Iterable[Name]) -> list[Document]:
    return [name.document("role") for name in names]


# Clients can write to the two collections. What is malformed there grants nothing.
def roles_of(document: Document) -> list[Name]:
    with suppress(MongoError):
        return role_names(ROLE_NAMES(document.get("roles"), "roles"), document["db"])
    return []


def grants_of(role: Document) -> list[Grant]:
    grants = []
    for privilege in role["privileges"] if type(role.get("privileges")) is list else ():
        with suppress(MongoError):
            grants.append(parse_grant(PRIVILEGE(privilege, "privileges")))
    return grants


class Account:
    """A user as it is now, with all the roles and privileges that it inherits."""

    def __init__(self, user_id: Any, roles: list[Name], privileges: Privileges) -> None:
        self.user_id = user_id
        self.roles = roles
        self.privileges = privileges
        self.allows = lru_cache(_NEEDS_REMEMBERED)(privileges.allows)


class Directory:
    """The users and roles. It follows their two collections, whichever command changes them."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._stamp: object = None
        self._records: dict[str, dict[Name, Record]] = {}
        self._accounts: dict[Name, Account] = {}

    def records(self, kind: str) -> dict[Name, Record]:
        self._refresh()
        return self._records[kind]

    def document(self, kind: str, name: Name) -> Document | None:
        record = self.records(kind).get(name)
        return None if record is None else record.document

    def account(self, user: Name) -> Account | None:
        self._refresh()
        if user not in self._accounts and (document := self.document("user", user)):
            roles = self.inherited(roles_of(document))
            self._accounts[user] = Account(document.get("userId"), roles, self.privileges(roles))
        return self._accounts.get(user)

    def inherited(self, roles: list[Name]) -> list[Name]:
        """The roles, and all that they hold in turn."""
        found = list(roles)
        for role in found:
            if document := self.document("role", role):
                found += [held for held in roles_of(document) if held not in found]
        return found

    def privileges(self, roles: list[Name]) -> Privileges:
        return Privileges(grant for role in roles for grant in self.grants(role) or ())

    def restrictions(self, roles: list[Name]) -> list[list[Document]]:
        """The `authenticationRestrictions` of each of these roles that has some."""
        documents = [self.document("role", role) for role in roles]
        return list(filter(None, map(restrictions_of, filter(None, documents))))

    def grants(self, role: Name) -> list[Grant] | None:
        """The privileges granted to a role directly, or None if there is no such role."""
        document = self.document("role", role)
        return builtin_grants(*role) or (None if document is None else grants_of(document))

    def require_roles(self, roles: list[Name]) -> None:
        if missing := [str(role) for role in roles if self.grants(role) is None]:
            message = f"Could not find role{'s' * (len(missing) > 1)}: {', '.join(missing)}"
            raise MongoError(codes.RoleNotFound, message)

    def _refresh(self) -> None:
        admin = self._catalog.databases.get("admin", {})
        users, roles = admin.get("system.users"), admin.get("system.roles")
        stamp = (
            users and (users, users.version, users.next_id),
            roles and (roles, roles.version, roles.next_id),
        )
        if stamp != self._stamp:
            self._stamp = stamp
            self._records = {kind: self._read(kind) for kind in COLLECTIONS}
            self._accounts = {}

    def _read(self, kind: str) -> dict[Name, Record]:
        collection = self._catalog.get(COLLECTIONS[kind])
        return {
            Name(record.document[kind], record.document["db"]): record
            for record in (() if collection is None else collection.records.heap)
            if type(record.document.get(kind)) is type(record.document.get("db")) is str
        }
