"""Delays the Node driver's first write to a collection, so that a `watch()` can open before it.

That driver sends the `aggregate` of a `watch()` a moment after a write that the program starts
next, often on a new connection. mongod is slow enough that programs still get the event, above all
if it has to create the collection. The delay is safe: the write is not yet acknowledged.
"""

import trio

from mongoemu.node.client import Client
from mongoemu.node.operation import Operation

_PAUSE_SECONDS = 0.002
_HANDSHAKE_SECONDS = 0.05  # a connection that stays unused for longer is a pool's spare


async def let_streams_open(operation: Operation) -> None:
    """Call it before a command creates its collection, or inserts into an empty one."""
    driver = (operation.client.metadata or {}).get("driver", {}).get("name", "")
    if not driver.startswith("nodejs") or operation.transaction or not operation.response.is_wanted:
        return
    node, never = operation.node, trio.Event()
    await operation.wait(never, _PAUSE_SECONDS)
    recently = operation.started - _HANDSHAKE_SECONDS
    new_clients = [each for each in node.clients.values() if each.connected_at > recently]
    until = operation.started + _HANDSHAKE_SECONDS
    while any(map(_is_unused, new_clients)) and node.clock.monotonic() < until:
        await operation.wait(never, _PAUSE_SECONDS)


def _is_unused(client: Client) -> bool:
    """Whether it has sent only `hello` and the last step of a login."""
    return client.requests <= 1 + (client.user is not None)
