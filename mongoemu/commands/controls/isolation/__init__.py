"""Undoing what a test, a fixture or an `isolated` block has done, and nothing else.

Every change belongs to the current owner: any hashable name, or None for changes that are to last.
`segments` undoes an owner's data, `conditions` its other settings, and `beliefs` puts back the
indexes and options that the application still relies on.
"""

from collections.abc import Collection, Hashable
from typing import NamedTuple

from mongoemu.commands.controls.isolation.segments import Segments
from mongoemu.commands.controls.reconnection import outlast_dead_connections
from mongoemu.commands.controls.rewinding import guard_disk
from mongoemu.commands.controls.unacknowledged import finish_writes
from mongoemu.commands.table import command
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

MOST_BLOCKS = 1000


class _Block(NamedTuple):
    """An `isolated` block. Until it ends, it owns the changes of the owner that began it."""

    begun_by: Hashable
    identity: object


def _open_blocks(node: Node) -> list[_Block]:
    return []


def _behind(owner: Hashable) -> Hashable:
    return owner.begun_by if isinstance(owner, _Block) else owner


def attribute_to(node: Node, owner: Hashable) -> None:
    blocks = (block for block in reversed(node.part(_open_blocks)) if block.begun_by == owner)
    node.part(Segments).attribute_to(next(blocks, owner))


def undo(node: Node, owners: Collection[Hashable], next_owner: Hashable) -> None:
    """Undo the owners' changes, including those of blocks that they left open."""
    blocks = node.part(_open_blocks)
    abandoned = [block for block in blocks if block.begun_by in owners]
    blocks[:] = [block for block in blocks if block.begun_by not in owners]
    node.part(Segments).undo({*owners, *abandoned})
    attribute_to(node, next_owner)


async def finish_and_undo(node: Node, owners: Collection[Hashable], next_owner: Hashable) -> None:
    """`undo`, which must also cover the `w: 0` writes that the owners have sent."""
    await finish_writes(node, kills_blocked=True)
    undo(node, owners, next_owner)


async def prepare_for_test(node: Node, owner: Hashable) -> bool:
    """Undo what an application's threads have written since the last test.

    Returns whether an index or option has been kept for a client that may be garbage.
    """
    await outlast_dead_connections(node)
    await finish_and_undo(node, [owner], owner)
    return node.part(Segments).beliefs.take_doubts()


def begin_block(node: Node) -> None:
    guard_disk(node, "undoing writes would overwrite the data in --dbpath")
    blocks, owner = node.part(_open_blocks), _behind(node.part(Segments).owner)
    if len(blocks) >= MOST_BLOCKS:
        message = f"mongoemu keeps at most {MOST_BLOCKS} isolated blocks open; end some"
        raise MongoError(codes.ExceededMemoryLimit, message)
    blocks.append(_Block(owner, object()))
    attribute_to(node, owner)


def end_block(node: Node) -> None:
    """Undo the current owner's latest block, or in a fixture's teardown the latest of all."""
    blocks, owner = node.part(_open_blocks), node.part(Segments).owner
    if not blocks:
        raise MongoError(codes.IllegalOperation, "no isolated block is open")
    block = owner if isinstance(owner, _Block) else blocks[-1]
    blocks.remove(block)
    undo(node, [block], _behind(owner))


async def end_block_for_pymongo(node: Node) -> None:
    end_block(node)
    await outlast_dead_connections(node)


@command("emuBeginIsolated", {}, admin_only=True)
async def emu_begin_isolated(operation: Operation) -> Document:
    await finish_writes(operation.node)
    begin_block(operation.node)
    return {}


@command("emuEndIsolated", {}, admin_only=True)
async def emu_end_isolated(operation: Operation) -> Document:
    await finish_writes(operation.node)
    end_block(operation.node)
    return {}
