"""The commands that manage roles."""

from typing import Any

from mongoemu.commands.access.register import (
    Register,
    grant_command,
    non_empty,
    selects_all,
    subject,
)
from mongoemu.commands.table import command
from mongoemu.node.operation import Operation
from mongoemu.node.users.builtin_roles import ACTIONS, builtin_grants, builtin_names
from mongoemu.node.users.directory import (
    ROLE_NAMES,
    Name,
    grants_of,
    role_documents,
    role_names,
    roles_of,
)
from mongoemu.node.users.privileges import PRIVILEGE, Grant, Privileges, parse_grant
from mongoemu.node.users.restrictions import (
    RESTRICTIONS,
    checked_restrictions,
    with_prefix_lengths,
)
from mongoemu.query.fields import ARRAY, OBJECT, STRING, flag
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, unsupported
from mongoemu_storage.values.types import Document


def _privileges(value: Any, path: str) -> list[Grant]:
    grants = []
    for index, item in enumerate(ARRAY(value, path)):
        privilege = PRIVILEGE(OBJECT(item, f"{path}.{index}"), path)
        grants.append(parse_grant(privilege))
        if not privilege["actions"]:
            raise bad_value("'actions' field of privilege resource must not be empty")
        for action in privilege["actions"]:
            if action not in ACTIONS:
                raise bad_value(f"Unknown action type in privilege set: '{action}'")
    return grants


def _show_privileges(value: Any, path: str) -> bool:
    if value == "asUserFragment":
        raise unsupported('showPrivileges: "asUserFragment"')
    return bool(flag(value, path))


_SETTINGS = {
    "privileges": _privileges,
    "roles": ROLE_NAMES,
    RESTRICTIONS: checked_restrictions,
}


def _refused(message: str) -> MongoError:
    return MongoError(codes.InvalidRoleModification, message)


def _grantable_privileges(operation: Operation) -> list[Grant]:
    db, grants = operation.db, list[Grant](operation.arguments["privileges"])
    if db != "admin" and not all(isinstance(on, Namespace) and on.db == db for on, _ in grants):
        raise _refused(
            f"Roles on the '{db}' database cannot be granted privileges that target other "
            "databases or the cluster"
        )
    return grants


def _grantable_roles(operation: Operation, role: Name) -> list[Name]:
    directory, roles = operation.node.directory, role_names(operation.arguments["roles"], role.db)
    if role in roles:
        raise _refused(f"Cannot grant role {role} to itself.")
    if role.db != "admin" and any(other.db != role.db for other in roles):
        raise _refused(
            f"Roles on the '{role.db}' database cannot be granted roles from other databases"
        )
    try:
        directory.require_roles(roles)
    except MongoError as error:
        raise MongoError(error.code, f"Cannot grant roles to '{role}': {error.message}") from None
    if role in directory.inherited(roles):
        raise _refused(f"Granting roles to {role} would introduce a cycle in the role graph")
    return roles


def _settings(operation: Operation, role: Name) -> Document:
    """The fields of a role's document that the command sets."""
    fields: Document = {}
    if "privileges" in operation.arguments:
        fields["privileges"] = Privileges(_grantable_privileges(operation)).documents()
    if "roles" in operation.arguments:
        fields["roles"] = role_documents(_grantable_roles(operation, role))
    if RESTRICTIONS in operation.arguments:
        fields[RESTRICTIONS] = operation.arguments[RESTRICTIONS]
    return fields


def _custom_role(operation: Operation) -> Name:
    role = subject(operation)
    if builtin_grants(*role):
        raise bad_value(f"{role} is a built-in role and cannot be modified")
    return role


def _stored(operation: Operation, role: Name) -> Document:
    if (document := operation.node.directory.document("role", role)) is None:
        raise MongoError(codes.RoleNotFound, f"Role {role} not found")
    return document


def _update(operation: Operation, role: Name, **fields: Any) -> Document:
    Register(operation, "role").replace(role, _stored(operation, role) | fields)
    return {}


@command(
    "createRole", {"createRole": STRING, **_SETTINGS}, required=["privileges", "roles"], writes=True
)
async def create_role(operation: Operation) -> Document:
    role = subject(operation)
    if not role.name:
        raise bad_value("Role name must be non-empty")
    if role.db in ("local", "$external"):
        raise bad_value(f"Cannot create roles in the {role.db} database")
    if builtin_grants(*role):
        raise bad_value("Cannot create roles with the same name as a built-in role")
    Register(operation, "role").add(role, role.document("role") | _settings(operation, role))
    return {}


@command("updateRole", {"updateRole": STRING, **_SETTINGS}, writes=True)
async def update_role(operation: Operation) -> Document:
    if _SETTINGS.keys().isdisjoint(operation.arguments):
        raise bad_value("Must specify at least one field to update in updateRole")
    role = subject(operation)
    operation.node.directory.require_roles([role])
    return _update(operation, role, **_settings(operation, role))


@grant_command("grantPrivilegesToRole", "privileges", _privileges)
async def grant_privileges_to_role(operation: Operation) -> Document:
    non_empty(operation, "privileges")
    role = _custom_role(operation)
    grants = grants_of(_stored(operation, role)) + _grantable_privileges(operation)
    return _update(operation, role, privileges=Privileges(grants).documents())


@grant_command("revokePrivilegesFromRole", "privileges", _privileges)
async def revoke_privileges_from_role(operation: Operation) -> Document:
    revoked = Privileges(non_empty(operation, "privileges"))
    role = _custom_role(operation)
    privileges = Privileges(grants_of(_stored(operation, role)))
    privileges.revoke(revoked)
    return _update(operation, role, privileges=privileges.documents())


@grant_command("grantRolesToRole", "roles", ROLE_NAMES)
async def grant_roles_to_role(operation: Operation) -> Document:
    non_empty(operation, "roles")
    role = _custom_role(operation)
    held = roles_of(_stored(operation, role)) + _grantable_roles(operation, role)
    return _update(operation, role, roles=role_documents(dict.fromkeys(held)))


@grant_command("revokeRolesFromRole", "roles", ROLE_NAMES)
async def revoke_roles_from_role(operation: Operation) -> Document:
    revoked = role_names(non_empty(operation, "roles"), operation.db)
    role = _custom_role(operation)
    held = [other for other in roles_of(_stored(operation, role)) if other not in revoked]
    return _update(operation, role, roles=role_documents(held))


def _drop(operation: Operation, roles: list[Name]) -> None:
    """Drop the roles, and revoke them from every user and role that holds them."""
    Register(operation, "role").remove(roles)
    for kind in ("user", "role"):
        register = Register(operation, kind)
        for name, record in operation.node.directory.records(kind).items():
            held = roles_of(record.document)
            if (kept := [role for role in held if role not in roles]) != held:
                register.replace(name, {**record.document, "roles": role_documents(kept)})


@command("dropRole", {"dropRole": STRING}, writes=True)
async def drop_role(operation: Operation) -> Document:
    role = _custom_role(operation)
    operation.node.directory.require_roles([role])
    _drop(operation, [role])
    return {}


@command("dropAllRolesFromDatabase", {}, writes=True)
async def drop_all_roles(operation: Operation) -> Document:
    _drop(operation, roles := Register(operation, "role").names(operation.db))
    return {"n": len(roles)}


# mongod orders a role's fields by how it was asked for, and whether it is built in.
_FIELD_ORDERS = {
    (False, False): "_id role db privileges roles authenticationRestrictions inheritedRoles "
    "inheritedPrivileges inheritedAuthenticationRestrictions isBuiltin",
    (False, True): "db role roles privileges authenticationRestrictions inheritedRoles "
    "inheritedPrivileges inheritedAuthenticationRestrictions isBuiltin",
    (True, False): "_id role db privileges roles authenticationRestrictions isBuiltin "
    "inheritedRoles inheritedPrivileges inheritedAuthenticationRestrictions",
    (True, True): "role db isBuiltin roles inheritedRoles privileges inheritedPrivileges "
    "authenticationRestrictions inheritedAuthenticationRestrictions",
}


@command(
    "rolesInfo",
    {
        "showPrivileges": _show_privileges,
        **dict.fromkeys(("showBuiltinRoles", "showAuthenticationRestrictions"), flag),
    },
)
async def roles_info(operation: Operation) -> Document:
    options, db = operation.arguments, operation.db
    listing = selects_all(options["rolesInfo"])
    roles = Register(operation, "role").selected(options["rolesInfo"])
    if listing and options.get("showBuiltinRoles"):
        roles = [Name(name, db) for name in builtin_names(db)] + roles
    found = [role for role in roles if operation.node.directory.grants(role) is not None]
    return {"roles": [_describe(operation, role, listing) for role in found]}


def _describe(operation: Operation, role: Name, listing: bool) -> Document:
    directory, options = operation.node.directory, operation.arguments
    document = directory.document("role", role)
    held = [] if document is None else roles_of(document)
    inherited = directory.inherited(held)
    row = role.document("role") | {
        "roles": role_documents(held),
        "inheritedRoles": role_documents(inherited),
        "isBuiltin": document is None,
    }
    if document is not None:
        row["_id"] = document["_id"]
    if options.get("showPrivileges"):
        row["privileges"] = directory.privileges([role]).documents()
        row["inheritedPrivileges"] = directory.privileges([role, *inherited]).documents()
    if options.get("showAuthenticationRestrictions"):
        row[RESTRICTIONS] = own = directory.restrictions([role])
        theirs = map(with_prefix_lengths, directory.restrictions(inherited))
        row["inheritedAuthenticationRestrictions"] = [*own, *theirs]
    order = _FIELD_ORDERS[listing, document is None].split()
    return {name: row[name] for name in order if name in row}
