"""An outage: connections drop and the port refuses, while the data and the port are kept."""

import math

import trio

from mongoemu.commands.controls.reconnection import outlast_dead_connections
from mongoemu.commands.table import command
from mongoemu.node.arguments import double
from mongoemu.node.client import Client
from mongoemu.node.command import Reply
from mongoemu.node.monitoring.instruments import Instrument
from mongoemu.node.operation import CloseConnection, Handler, Operation
from mongoemu.node.state import Node
from mongoemu_storage.values.errors import bad_value
from mongoemu_storage.values.types import Document


class _Outage(Instrument):
    """An outage in progress. It ends with a reset, or with the test or fixture that began it."""

    asker: Client | None = None  # the client that asked for it, which still gets its reply
    until = math.inf

    async def __call__(self, operation: Operation, proceed: Handler) -> Reply:
        raise CloseConnection  # a command that was already in flight

    def install(self) -> None:
        node = self.node
        if self not in node.interceptors and node.clock.monotonic() < self.until:
            super().install()
            node.ports.refuse()
            node.hang_up_on(each for each in node.clients.values() if each is not self.asker)

    def remove(self) -> None:
        super().remove()
        if not self.installed(self.node):
            self.node.ports.open()


def begin(node: Node) -> None:
    _Outage(node).install()


async def end(node: Node) -> None:
    """End the latest outage; they may be nested."""
    for outage in _Outage.installed(node)[-1:]:
        outage.remove()
    await outlast_dead_connections(node)


def is_under_way(node: Node) -> bool:
    return bool(_Outage.installed(node))


@command("emuOutage", {"emuOutage": double}, admin_only=True)
async def emu_outage(operation: Operation) -> Document:
    """`emuOutage`: reply, then drop and refuse connections for that many seconds."""
    node, seconds = operation.node, operation.arguments["emuOutage"]
    if not 0 <= seconds < math.inf:
        raise bad_value(f"an outage takes 0 seconds or more, not {seconds}")
    outage = _Outage(node)
    outage.asker = operation.client
    outage.install()
    outage.until = node.clock.monotonic() + seconds

    async def end_in_time() -> None:
        await trio.sleep(seconds)
        outage.remove()

    trio.lowlevel.spawn_system_task(end_in_time)
    return {}
