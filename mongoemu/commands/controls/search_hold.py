"""Keeps search indexes stale or building, as they can be for a while on Atlas."""

from mongoemu.commands.table import command
from mongoemu.node.operation import Operation
from mongoemu.node.search.holds import SearchHold
from mongoemu.node.state import Node
from mongoemu.query.fields import BOOL
from mongoemu_storage.values.types import Document


def begin(node: Node) -> None:
    SearchHold(node).install()


def end(node: Node) -> None:
    """End the latest hold; they may be nested."""
    for hold in SearchHold.installed(node)[-1:]:
        hold.remove()


@command("emuHoldSearch", {"emuHoldSearch": BOOL}, admin_only=True)
async def emu_hold_search(operation: Operation) -> Document:
    (begin if operation.arguments["emuHoldSearch"] else end)(operation.node)
    return {}
