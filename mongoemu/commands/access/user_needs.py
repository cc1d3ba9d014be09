"""The privileges that the commands for users and roles need."""

from collections.abc import Iterator

from mongoemu.commands.access.register import Register, selects_all
from mongoemu.commands.access.request import Request, Rule
from mongoemu.commands.access.users import for_all_databases
from mongoemu.node.users.directory import Name, role_names
from mongoemu.node.users.privileges import ANY_NORMAL, CLUSTER, Need, database
from mongoemu.node.users.restrictions import RESTRICTIONS
from mongoemu_storage.namespaces import Namespace

_CHANGES = {"pwd": "Password", "mechanisms": "Password", "customData": "CustomData"}


def _over_grants(request: Request, action: str) -> Iterator[Need]:
    """The action on each database whose roles or privileges the command names."""
    for role in role_names(request.arguments.get("roles", []), request.operation.db):
        yield database(role.db), action
    for resource, _ in request.arguments.get("privileges", ()):
        in_one = isinstance(resource, Namespace) and resource.db
        yield database(in_one or "admin"), action


def granting(request: Request) -> Iterator[Need]:
    return _over_grants(request, "grantRole")


def revoking(request: Request) -> Iterator[Need]:
    return _over_grants(request, "revokeRole")


def _restricting(request: Request) -> Iterator[Need]:
    if RESTRICTIONS in request.arguments:
        yield request.database, "setAuthenticationRestriction"


def _creating(action: str) -> Rule:
    return lambda request: [(request.database, action), *granting(request), *_restricting(request)]


def _replacing_grants(request: Request) -> list[Need]:
    """Replacing all roles or privileges may revoke some on any database, so it needs that right."""
    return [(ANY_NORMAL, "revokeRole"), *granting(request)]


def _update_user(request: Request) -> Iterator[Need]:
    db = request.database
    is_self = request.operation.client.user == Name(request.value, db.db)
    for field, what in _CHANGES.items():
        if field in request.arguments:
            own = is_self and request.account.allows(db, f"changeOwn{what}")
            yield db, f"changeOwn{what}" if own else f"change{what}"
    yield from _restricting(request)
    if "roles" in request.arguments:
        yield from _replacing_grants(request)


def _viewing(request: Request, kind: str, own: list[Name | None]) -> list[Need]:
    action = f"view{kind.title()}"
    if selects_all(request.value):
        return [(request.database, action)]
    names = Register(request.operation, kind).selected(request.value)
    return [(database(name.db), action) for name in names if name not in own]


def _users_info(request: Request) -> list[Need]:
    if for_all_databases(request.value):
        return [(CLUSTER, "viewUser")]
    return _viewing(request, "user", [request.operation.client.user])


def _merge(request: Request) -> Iterator[Need]:
    actions = "createUser createRole grantRole revokeRole dropUser dropRole"
    yield from ((ANY_NORMAL, action) for action in actions.split())
    for field in ("tempUsersCollection", "tempRolesCollection"):
        if request.arguments.get(field):
            yield Namespace.parse(request.arguments[field]), "find"


USER_RULES: dict[str, Rule] = {
    "createUser": _creating("createUser"),
    "createRole": _creating("createRole"),
    "updateUser": _update_user,
    "updateRole": lambda request: [*_replacing_grants(request), *_restricting(request)],
    **dict.fromkeys(("grantRolesToUser", "grantRolesToRole", "grantPrivilegesToRole"), granting),
    **dict.fromkeys(
        ("revokeRolesFromUser", "revokeRolesFromRole", "revokePrivilegesFromRole"), revoking
    ),
    "usersInfo": _users_info,
    "rolesInfo": lambda request: _viewing(request, "role", [*request.account.roles]),
    "_mergeAuthzCollections": _merge,
}
