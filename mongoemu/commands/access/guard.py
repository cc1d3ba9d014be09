"""With `--auth`, the two checks that the dispatcher puts every command through."""

from importlib import import_module
from ipaddress import ip_address

from mongoemu.commands.access.needs import BEFORE_LOGIN, needs_of
from mongoemu.commands.access.request import Request
from mongoemu.node.cursors import Cursor
from mongoemu.node.monitoring.traces import without_sequences
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu.node.users.directory import COLLECTIONS, Account
from mongoemu.node.users.privileges import (
    ANY_NORMAL,
    CLUSTER,
    Privileges,
    database,
)
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render

_NOBODY = Account(None, [], Privileges())
# Until there is a user or a role, a client on this machine may make the first.
_LOCALHOST = Account(
    None,
    [],
    Privileges(
        [
            (database("admin"), ["createUser", "createRole"]),
            (ANY_NORMAL, ["grantRole"]),
            (CLUSTER, ["replSetConfigure", "replSetGetStatus"]),
        ]
    ),
)


class Guard:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._localhost_exception = bool(node.parameters["enableLocalhostAuthBypass"])
        # Import now, so that the first login blocks nobody and all stages are registered.
        for module in ("node.users.scram", "commands.reads.aggregate"):
            import_module(f"mongoemu.{module}")

    def admit(self, operation: Operation) -> None:
        """Refuse a client that has not logged in. This is the first check of a command."""
        account = self._node.account_of(operation.client)
        if self._localhost_exception and any(map(self._node.directory.records, COLLECTIONS)):
            self._localhost_exception = False  # it never comes back
        if account is None:
            if self._localhost_exception and ip_address(operation.client.host).is_loopback:
                account = _LOCALHOST
            elif operation.command.name in BEFORE_LOGIN:
                account = _NOBODY
            else:
                message = f"Command {operation.command.name} requires authentication"
                raise MongoError(codes.Unauthorized, message)
        operation.account = account

    def authorize(self, operation: Operation) -> None:
        """Refuse a user who lacks the command's privileges. Its fields are checked first."""
        request = Request(operation, operation.arguments, operation.account)
        operation.needs = needs = list(needs_of(operation.command.name, request))
        if not request.has(needs):
            raise MongoError(codes.Unauthorized, _refusal(operation))

    def may_kill(self, operation: Operation, cursor: Cursor) -> bool:
        return cursor.identity == operation.client.identity or any(
            operation.account.allows(on, "killAnyCursor") for on in (CLUSTER, cursor.namespace)
        )

    def lists(self, operation: Operation, entry: Namespace) -> bool:
        """Whether `listCollections` or `listDatabases` shows this user the entry."""
        account = operation.account
        if entry.name:
            sees_all = account.allows(database(entry.db), "listCollections")
        else:
            own_only = operation.arguments.get("authorizedDatabases")
            sees_all = not own_only and account.allows(CLUSTER, "listDatabases")
        return sees_all or (account is not _LOCALHOST and account.privileges.touches(entry))


def _refusal(operation: Operation) -> str:
    if operation.command.name == "getMore":
        return f"not authorized for getMore with cursor id {operation.body['getMore']:d}"
    if operation.command.name == "listDatabases":
        return "Insufficient permissions to list all databases"
    shown = render(without_sequences(operation))
    return f"not authorized on {operation.db} to execute command {shown}"
