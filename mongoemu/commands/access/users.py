"""The commands that manage users."""

from typing import Any

from mongoemu.commands.access.login import mechanisms_of, offered_mechanisms
from mongoemu.commands.access.register import (
    Register,
    grant_command,
    non_empty,
    selects_all,
    subject,
)
from mongoemu.commands.table import command
from mongoemu.node.operation import Operation
from mongoemu.node.parameters import MECHANISMS
from mongoemu.node.users.directory import (
    ROLE_NAMES,
    Name,
    parse_name,
    role_documents,
    role_names,
    roles_of,
)
from mongoemu.node.users.restrictions import (
    RESTRICTIONS,
    checked_restrictions,
    with_prefix_lengths,
)
from mongoemu.query.context import Context
from mongoemu.query.fields import BOOL, OBJECT, STRING, anything, array_of, flag
from mongoemu.query.filters import compile_filter
from mongoemu_storage.catalog import new_uuid
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import documents_of
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, unsupported
from mongoemu_storage.values.types import Document

_SETTINGS = {
    "pwd": STRING,
    "customData": OBJECT,
    "roles": ROLE_NAMES,
    "mechanisms": array_of(STRING),
    RESTRICTIONS: checked_restrictions,
}
_USER = {**_SETTINGS, "digestPassword": flag}


def _mechanisms(operation: Operation) -> list[str]:
    offered = offered_mechanisms(operation)
    asked = operation.arguments.get("mechanisms", offered)
    if not asked:
        raise bad_value("mechanisms field must not be empty")
    for mechanism in asked:
        if mechanism not in MECHANISMS:
            raise bad_value(f"Unknown auth mechanism '{mechanism}'")
        if mechanism not in offered:
            raise bad_value(f"{mechanism} not supported in authMechanisms")
    return [mechanism for mechanism in MECHANISMS if mechanism in asked]


def _settings(operation: Operation, user: Name) -> Document:
    """The fields of a user's document that the command sets."""
    from mongoemu.node.users.scram import make_credential

    options, fields = operation.arguments, dict[str, Any]()
    if "pwd" in options:
        digest = options.get("digestPassword", True)
        fields["credentials"] = {
            mechanism: make_credential(mechanism, user.name, options["pwd"], digest)
            for mechanism in _mechanisms(operation)
        }
    fields |= {name: options[name] for name in (RESTRICTIONS, "customData") if name in options}
    if "roles" in options:
        fields["roles"] = role_documents(_existing_roles(operation))
    return fields


def _existing_roles(operation: Operation) -> list[Name]:
    roles = role_names(operation.arguments["roles"], operation.db)
    operation.node.directory.require_roles(roles)
    return roles


@command("createUser", {"createUser": STRING, **_USER}, required=["roles"], writes=True)
async def create_user(operation: Operation) -> Document:
    user = subject(operation)
    if user.db == "$external":
        raise unsupported("users of $external")
    if user.db == "local":
        raise bad_value("Cannot create users in the local database")
    if "pwd" not in operation.arguments:
        raise bad_value(
            "Must provide a 'pwd' field for all user documents, except those with '$external' as "
            "the user's source db",
        )
    if not user.name:
        raise bad_value("User document needs 'user' field to be non-empty")
    document = {"userId": new_uuid(), **user.document("user"), **_settings(operation, user)}
    Register(operation, "user").add(user, document)
    return {}


@command("updateUser", {"updateUser": STRING, **_USER}, writes=True)
async def update_user(operation: Operation) -> Document:
    user, users, options = subject(operation), Register(operation, "user"), operation.arguments
    if _SETTINGS.keys().isdisjoint(options):
        raise bad_value("Must specify at least one field to update in updateUser")
    fields = _settings(operation, user)
    if (document := users.get(user)) is None:
        raise MongoError(codes.UserNotFound, f"User {user} not found")
    if "mechanisms" in options and "pwd" not in options:
        kept = _mechanisms(operation)
        if not {*kept} <= {*mechanisms_of(document)}:
            raise bad_value("mechanisms field must be a subset of previously set mechanisms")
        fields["credentials"] = {name: document["credentials"][name] for name in kept}
    users.replace(user, document | fields)
    return {}


@command("dropUser", {"dropUser": STRING}, writes=True)
async def drop_user(operation: Operation) -> Document:
    user, users = subject(operation), Register(operation, "user")
    if users.get(user) is None:
        raise MongoError(codes.UserNotFound, f"User '{user}' not found")
    users.remove([user])
    return {}


@command("dropAllUsersFromDatabase", {}, writes=True)
async def drop_all_users(operation: Operation) -> Document:
    users = Register(operation, "user")
    users.remove(names := users.names(operation.db))
    return {"n": len(names)}


@grant_command("grantRolesToUser", "roles", ROLE_NAMES)
@grant_command("revokeRolesFromUser", "roles", ROLE_NAMES)
async def change_roles(operation: Operation) -> Document:
    user, users = subject(operation), Register(operation, "user")
    non_empty(operation, "roles")
    if (document := users.get(user)) is None:
        message = f'Could not find user "{user.name}" for db "{user.db}"'
        raise MongoError(codes.UserNotFound, message)
    named, granting = _existing_roles(operation), operation.command.name == "grantRolesToUser"
    roles = [role for role in roles_of(document) if role not in named] + (named if granting else [])
    users.replace(user, {**document, "roles": role_documents(roles)})
    return {}


def for_all_databases(selector: Any) -> bool:
    return type(selector) is dict and "forAllDBs" in selector


@command(
    "usersInfo",
    {
        **dict.fromkeys(("showPrivileges", "showCredentials", "showCustomData"), flag),
        "showAuthenticationRestrictions": flag,
        "filter": OBJECT,
    },
)
async def users_info(operation: Operation) -> Document:
    users, options = Register(operation, "user"), operation.arguments
    selector = options["usersInfo"]
    everywhere = for_all_databases(selector)
    names = users.names() if everywhere else sorted({*users.selected(selector)})
    detailed = options.get("showPrivileges") or options.get("showAuthenticationRestrictions")
    if detailed and (everywhere or selects_all(selector) or "filter" in options):
        message = "Privilege or restriction details require exact-match usersInfo queries"
        raise MongoError(codes.IllegalOperation, message)
    rows = [
        _in_detail(operation, user) if detailed else {**user, "mechanisms": mechanisms_of(user)}
        for user in filter(None, map(users.get, names))
    ]
    shown = {
        "credentials": options.get("showCredentials", False),
        "customData": options.get("showCustomData", True),
        RESTRICTIONS: options.get("showAuthenticationRestrictions", False),
    }
    rows = [{name: value for name, value in row.items() if shown.get(name, True)} for row in rows]
    context = Context(operation, Namespace(operation.db, ""))
    return {"users": compile_filter(options.get("filter", {}), context).select(rows, rows)}


def _in_detail(operation: Operation, user: Document) -> Document:
    directory = operation.node.directory
    inherited = directory.inherited(roles_of(user))
    row: Document = {name: user[name] for name in ("_id", "userId", "user", "db") if name in user}
    row |= {"mechanisms": mechanisms_of(user), **user}
    row.setdefault(RESTRICTIONS, [])
    restrictions = directory.restrictions(inherited)
    return row | {
        "inheritedRoles": role_documents(inherited),
        "inheritedPrivileges": directory.privileges(inherited).documents(),
        "inheritedAuthenticationRestrictions": list(map(with_prefix_lengths, restrictions)),
    }


@command("invalidateUserCache", {}, admin_only=True)
async def invalidate_user_cache(operation: Operation) -> Document:
    """There is no cache to invalidate: users and roles are always read from their collections."""
    return {}


@command(
    "_mergeAuthzCollections",
    {
        "_mergeAuthzCollections": anything,
        **dict.fromkeys(("tempUsersCollection", "tempRolesCollection", "db"), STRING),
        "drop": BOOL,
    },
    required=["db"],
    admin_only=True,
    writes=True,
)
async def merge_authorization_collections(operation: Operation) -> Document:
    """mongorestore loads users and roles into collections of its own, and then sends this."""
    options = operation.arguments
    for kind, field in (("user", "tempUsersCollection"), ("role", "tempRolesCollection")):
        if options.get(field):
            source = operation.collection(Namespace.parse(options[field]))
            _merge(operation, kind, documents_of(source.records.heap if source else ()))
    return {}


def _merge(operation: Operation, kind: str, documents: list[Document]) -> None:
    register, db = Register(operation, kind), operation.arguments["db"] or None
    incoming = {parse_name(kind, document, ""): document for document in documents}
    if operation.arguments.get("drop"):
        register.remove(register.names(db))
    for name, document in incoming.items():
        if db in (None, name.db) and register.get(name) is None:
            register.add(name, document)
