"""What a test sets around commands: fail points, holds, the profiler. A reset removes them all."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

from mongoemu.node.command import Reply
from mongoemu.node.operation import Handler, Operation
from mongoemu.node.state import Node
from mongoemu_storage.namespaces import Namespace


class Instrument:
    """An interceptor that is installed only while it has work, so that others pay nothing."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.key: object = type(self)  # its name in `node.parts`, if it is there

    async def __call__(self, operation: Operation, proceed: Handler) -> Reply:
        return await proceed(operation)

    @classmethod
    def installed(cls, node: Node) -> list[Self]:
        return [each for each in node.interceptors if isinstance(each, cls)]

    def install(self) -> None:
        if self not in self.node.interceptors:
            self.node.interceptors.append(self)

    def remove(self) -> None:
        if self in self.node.interceptors:
            self.node.interceptors.remove(self)

    def discard(self) -> None:
        """Uninstall it and drop it from `node.parts`, so that the next use creates a new one."""
        self.remove()
        if self.node.parts.get(self.key) is self:
            del self.node.parts[self.key]

    def save(self) -> Callable[[], None]:
        """A function that puts it back as it is now, for the next test to find."""
        attributes, was_installed = _copied(vars(self)), self in self.node.interceptors
        is_part = self.node.parts.get(self.key) is self

        def put_back() -> None:
            if not was_installed:
                self.remove()
            vars(self).update(_copied(attributes))
            if is_part:
                self.node.parts[self.key] = self
            if was_installed:
                self.install()

        return put_back


def _copied(attributes: dict[str, Any]) -> dict[str, Any]:
    return {
        name: {key: copy(item) for key, item in value.items()} if type(value) is dict else value
        for name, value in attributes.items()
    }


def instruments_of(node: Node) -> list[Instrument]:
    found = [*node.interceptors, *node.parts.values()]
    return list({each: None for each in found if isinstance(each, Instrument)})


def clear_instruments(node: Node) -> None:
    for instrument in instruments_of(node):
        instrument.discard()


def namespace_of(operation: Operation) -> Namespace:
    """The collection that a command names, or else its database. Nothing is checked yet."""
    body, command = operation.body, operation.command
    if command.name == "getMore":
        name = body.get("collection")
    elif command.on_collection or command.name in ("aggregate", "killCursors"):
        name = next(iter(body.values()))
    else:
        name = ""
    return Namespace(operation.db, name if type(name) is str else "")


def app_name_of(operation: Operation) -> str:
    """The client's `appName`, also during the first `hello`, which announces it."""
    value: object = operation.client.metadata or operation.body.get("client")
    for name in ("application", "name"):
        value = value.get(name) if type(value) is dict else None
    return value if type(value) is str else ""
