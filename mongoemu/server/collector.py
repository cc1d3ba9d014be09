"""Tunes Python's garbage collector for a process that is only a server.

A full pass over 200,000 documents takes a third of a second, and finds nothing: reference counts
free documents, operations and cursors. So objects are examined at most once while young, and again
only when the server is idle.
"""

import gc

import trio

from mongoemu.node.state import Node

_YOUNG_OBJECTS = 700  # few, as each may be a long list
_REUSED_BYTES = 8 * 1024 * 1024
_NEVER = 2**31 - 1
_QUIET_SECONDS = 15
_HEARTBEATS = 20  # the server counts as idle with up to this many commands
_MOST_SKIPPED = 31  # young passes in a row
_FULL_PASS = 2


class YoungPasses:
    """Skips most young passes within one long command, for as long as the others find no garbage.

    Such a command makes objects that it keeps, and examining them takes up to a fifth of its time.
    """

    def __init__(self, node: Node) -> None:
        self.have_run = False
        self._node = node
        self._operation = self._skips_left = 0

    def __call__(self, phase: str, outcome: dict[str, int]) -> None:
        if phase == "start":
            if self._operation != self._node.operations_seen:
                self._operation, self._skips_left = self._node.operations_seen, 0
            if self._skips_left and outcome["generation"] != _FULL_PASS:
                gc.freeze()  # which leaves the pass nothing to examine
            self.have_run = True
        elif self._skips_left:
            self._skips_left -= 1
        elif not outcome["collected"]:
            self._skips_left = _MOST_SKIPPED


async def collect_garbage(node: Node) -> None:
    """The background task that collects garbage when the server is idle."""
    # After freeing a block this large, glibc reuses smaller ones instead of calling mmap for each.
    bytes(_REUSED_BYTES)
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS, _NEVER)
    gc.enable()
    gc.callbacks.append(passes := YoungPasses(node))
    while True:
        operations, changes = node.operations_seen, node.log.end
        await trio.sleep(_QUIET_SECONDS)
        quiet = node.operations_seen - operations <= _HEARTBEATS and node.log.end == changes
        if quiet and passes.have_run and all(each.is_asleep for each in node.operations.values()):
            gc.unfreeze()
            gc.collect()
            passes.have_run = False
