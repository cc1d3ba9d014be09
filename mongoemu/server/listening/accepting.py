"""The loop that accepts clients."""

import errno
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import trio

from mongoemu.node.settings import Settings
from mongoemu.node.state import Node
from mongoemu.server.connections import Connection
from mongoemu.server.listening.admission import Admission
from mongoemu.server.transport.backlog import Backlog
from mongoemu.server.transport.lingering import Lingering
from mongoemu.server.transport.plain import Transport

if TYPE_CHECKING:
    from mongoemu.node.members.member import Member

MakeTransport = Callable[[socket.socket], Transport]

# Out of descriptors or memory. Accepting again at once would only spin.
_OVERLOAD = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS)
_OVERLOAD_PAUSE_SECONDS = 0.1


def transport_maker(settings: Settings, lingering: Lingering, backlog: Backlog) -> MakeTransport:
    if settings.tlsMode == "disabled":
        return partial(Transport, lingering=lingering, backlog=backlog)
    from mongoemu.server.transport.tls import TlsTransport, make_context

    only = settings.tlsMode == "requireTLS"
    return partial(
        TlsTransport,
        lingering=lingering,
        backlog=backlog,
        context=make_context(settings),
        only=only,
    )


async def accept_clients(
    node: Node,
    listener: socket.socket,
    nursery: trio.Nursery,
    make_transport: MakeTransport,
    member: "Member | None" = None,
) -> None:
    admission = Admission()
    while listener.fileno() != -1:  # an outage closes it
        with suppress(trio.ClosedResourceError):
            await trio.lowlevel.wait_readable(listener)
        try:
            connected, address = listener.accept()
            delay = admission.delay(node.parameters, node.clock.monotonic())
            if delay is None or len(node.clients) >= node.most_clients:
                node.clients_rejected += 1
                connected.close()
                continue
            if node.relay is not None:
                nursery.start_soon(node.relay, connected, f"{address[0]}:{address[1]}")
                continue
            server_host = connected.getsockname()[0]
            transport = make_transport(connected)
        except OSError as error:
            if error.errno in _OVERLOAD:
                await trio.sleep(_OVERLOAD_PAUSE_SECONDS)
            continue  # otherwise the client gave up first
        client = node.connect(f"{address[0]}:{address[1]}", transport.has_left)
        client.server_host, client.hang_up = server_host, transport.hang_up
        client.member = member
        nursery.start_soon(Connection(node, transport, client).serve, delay)
