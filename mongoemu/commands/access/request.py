"""A command as the rules about privileges see it."""

from collections.abc import Callable, Iterable
from typing import Any

from mongoemu.node.operation import Operation
from mongoemu.node.users.directory import Account
from mongoemu.node.users.privileges import Need, database
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import Document


class Request:
    """A command whose privileges are being checked. Its `arguments` start with its name."""

    __slots__ = ("account", "arguments", "operation")

    def __init__(self, operation: Operation, arguments: Document, account: Account) -> None:
        self.operation = operation
        self.arguments = arguments
        self.account = account

    @property
    def value(self) -> Any:
        return next(iter(self.arguments.values()), None)

    @property
    def database(self) -> Namespace:
        return database(self.operation.db)

    @property
    def namespace(self) -> Namespace:
        """The collection that the command names, or else its database."""
        name = self.value
        return Namespace(self.operation.db, name if type(name) is str else "")

    def has(self, needs: Iterable[Need]) -> bool:
        allows = self.account.allows
        for resource, action in needs:  # noqa: SIM110 (a generator costs as much as the check)
            if not allows(resource, action):
                return False
        return True

    def either(self, *choices: list[Need]) -> list[Need]:
        """The first of these sets that the user holds. With none, the last, to be refused."""
        return next(filter(self.has, choices), choices[-1])


Rule = Callable[[Request], Iterable[Need]]
