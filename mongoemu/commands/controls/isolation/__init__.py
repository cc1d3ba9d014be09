"""Undoing what a test, a fixture or an `isolated` block has done, and nothing else.

All that happens belongs to the current owner, which is any hashable name, or None for what is to
last. `segments` undoes an owner's share of the data, `conditions` its share of all else, and
`beliefs` puts back the indexes and options that the application still relies on.
"""

from collections.abc import Collection, Hashable

from mongoemu.commands.controls.isolation.segments import Segments
from mongoemu.commands.controls.rewinding import guard_disk
from mongoemu.commands.table import command
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

MOST_BLOCKS = 1000


def attribute_to(node: Node, owner: Hashable) -> None:
    node.part(Segments).attribute_to(owner)


def undo(node: Node, owners: Collection[Hashable], next_owner: Hashable) -> None:
    segments = node.part(Segments)
    segments.undo(owners)
    segments.attribute_to(next_owner)


def has_doubts(node: Node) -> bool:
    """Whether the last undo kept something for a client that may only await garbage collection."""
    return node.part(Segments).beliefs.take_doubts()


class _Block:
    """It is the owner of what happens in it."""

    def __init__(self, outer_owner: Hashable) -> None:
        self.outer_owner = outer_owner


def begin_block(node: Node) -> None:
    guard_disk(node, "undoing writes would overwrite the data in --dbpath")
    segments = node.part(Segments)
    if len(segments) >= MOST_BLOCKS:
        message = f"mongoemu keeps at most {MOST_BLOCKS} isolated blocks open; end some"
        raise MongoError(codes.ExceededMemoryLimit, message)
    segments.attribute_to(_Block(segments.owner))


def end_block(node: Node) -> None:
    block = node.part(Segments).owner
    if not isinstance(block, _Block):
        raise MongoError(codes.IllegalOperation, "no isolated block is open")
    undo(node, [block], block.outer_owner)


@command("emuBeginIsolated", {}, admin_only=True)
async def emu_begin_isolated(operation: Operation) -> Document:
    begin_block(operation.node)
    return {}


@command("emuEndIsolated", {}, admin_only=True)
async def emu_end_isolated(operation: Operation) -> Document:
    end_block(operation.node)
    return {}
