"""How a process that is only a server frees memory: mostly, when it runs the cycle collector.

A full pass over 200,000 documents takes a third of a second, and finds nothing: reference counts
free documents, operations and cursors. So objects are examined once, young, and again only when
the server has nothing to do.
"""

import gc

import trio

from mongoemu.node.state import Node

_YOUNG_OBJECTS = 700  # few, as each may be a long list
_REUSED_BYTES = 8 * 1024 * 1024
_NEVER = 2**31 - 1
_QUIET_SECONDS = 15
_HEARTBEATS = 20  # as many commands as idle drivers may send meanwhile


async def collect_garbage(node: Node) -> None:
    """Runs for as long as the server does."""
    # Once glibc has freed so large a block, it reuses smaller ones and does not map each afresh.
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
