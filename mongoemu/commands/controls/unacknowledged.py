"""Makes a test control wait for the `w: 0` writes that clients sent before it.

Such a write returns to its caller at once, when the server may not even have read it.
"""

from time import thread_time

import trio

from mongoemu.node.state import Node

_MOST_CPU_SECONDS = 10  # another thread may go on sending for ever


async def finish_writes(node: Node, kills_blocked: bool = False) -> None:
    """Run the pending `w: 0` writes. A blocked one is left, or killed if `kills_blocked`."""
    clients, until = list(node.clients.values()), thread_time() + _MOST_CPU_SECONDS
    while (clients := [each for each in clients if each.is_ahead()]) and thread_time() < until:
        for operation in node.operations.values():
            if operation.is_asleep and operation.client in clients:
                if kills_blocked:
                    operation.kill()
                else:
                    clients.remove(operation.client)
        await trio.lowlevel.checkpoint()
