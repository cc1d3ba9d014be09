"""What a test sets around commands: fail points, holds, the profiler. A reset removes them all."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from mongoemu_storage.namespaces import Namespace

if TYPE_CHECKING:
    from mongoemu.node.command import Handler, Reply
    from mongoemu.node.operation import Operation
    from mongoemu.node.state import Node


class Instrument(ABC):
    """An interceptor that is installed only while it has work, so that others pay nothing."""

    def __init__(self, node: Node) -> None:
        self.node = node

    @abstractmethod
    async def __call__(self, operation: Operation, proceed: Handler) -> Reply: ...

    def install(self) -> None:
        if self not in self.node.interceptors:
            self.node.interceptors.append(self)

    def remove(self) -> None:
        if self in self.node.interceptors:
            self.node.interceptors.remove(self)


def clear_instruments(node: Node) -> None:
    for interceptor in list(node.interceptors):
        if isinstance(interceptor, Instrument):
            interceptor.remove()
    for kind, part in list(node.parts.items()):
        if isinstance(part, Instrument):
            del node.parts[kind]  # its settings start afresh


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
    """Also during the `hello` that tells it."""
    value: object = operation.client.metadata or operation.body.get("client")
    for name in ("application", "name"):
        value = value.get(name) if type(value) is dict else None
    return value if type(value) is str else ""
