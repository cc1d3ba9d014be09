"""Keeps the connections that one test has cut from failing the next."""

import trio

from mongoemu.node.state import Node

_RECHECK_SECONDS = 1.05  # pymongo looks whether a connection is closed once it has idled for 1 s


async def outlast_dead_connections(node: Node) -> None:
    """Wait until pymongo would no longer send a command on a connection that has been cut."""
    if (left := node.last_hang_up + _RECHECK_SECONDS - node.clock.monotonic()) > 0:
        await trio.sleep(left)
