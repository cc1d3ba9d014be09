"""Tunes Python's garbage collector for a process that is only a server.

A full pass over 200,000 documents takes a third of a second, and finds nothing: reference counts
free documents, operations and cursors. So objects are examined once while young, and again only
when the server is idle.
"""

import gc

import trio

from mongoemu.node.state import Node

_YOUNG_OBJECTS = 700  # few, as each may be a long list
_REUSED_BYTES = 8 * 1024 * 1024
_NEVER = 2**31 - 1
_QUIET_SECONDS = 15
_HEARTBEATS = 20  # the server counts as idle with up to this many commands


async def collect_garbage(node: Node) -> None:
    """The background task that collects garbage when the server is idle."""
    # After freeing a block this large, glibc reuses smaller ones instead of calling mmap for each.
    bytes(_REUSED_BYTES)
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, _NEVER)
    gc.enable()
    while True:
        operations, changes = node.operations_seen, node.log.end
        await trio.sleep(_QUIET_SECONDS)
        quiet = node.operations_seen - operations <= _HEARTBEATS and node.log.end == changes
        _, young_passes, _ = gc.get_count()
        if quiet and young_passes and all(each.is_asleep for each in node.operations.values()):
            gc.collect()
