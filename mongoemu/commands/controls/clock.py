"""Moving the server's wall clock."""

from mongoemu.commands.controls.rewinding import Rewinder, guard_disk
from mongoemu.commands.table import command
from mongoemu.execution.writes.expiry import expire_documents
from mongoemu.node.arguments import double
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu.query.fields import of_type
from mongoemu_storage.values.errors import bad_value
from mongoemu_storage.values.types import Document, date_from_millis, date_millis

_LAST_SECOND = 2**32 - 2**24  # a timestamp's seconds are 32 bits, and time goes on after a jump


async def advance(node: Node, seconds: float) -> None:
    if not 0 <= seconds <= _LAST_SECOND - node.clock.seconds():
        message = f"the clock moves only forward, and not past the year 2105; got {seconds} seconds"
        raise bad_value(message)
    await _move(node, seconds)


async def set_to(node: Node, seconds: float) -> None:
    if not 0 <= seconds <= _LAST_SECOND:
        raise bad_value("the clock can be set only to the years 1970 to 2105")
    await _move(node, seconds - node.clock.seconds())


async def _move(node: Node, seconds: float) -> None:
    guard_disk(node, "moving the clock would expire the data in --dbpath for good")
    if seconds < 0:
        node.part(Rewinder).set_offset(node.clock.offset + seconds)
    else:
        node.clock.offset += seconds
        for cursor in filter(node.part(Rewinder).is_held_by_fixture, node.cursors.by_id.values()):
            cursor.last_used += seconds
            if cursor.session is not None:
                cursor.session.last_used = node.clock.seconds()
    node.expire()
    if node.parameters["ttlMonitorEnabled"]:
        await expire_documents(node)


@command("emuAdvanceClock", {"emuAdvanceClock": double}, admin_only=True)
async def emu_advance_clock(operation: Operation) -> Document:
    await advance(operation.node, operation.arguments["emuAdvanceClock"])
    return {"localTime": date_from_millis(operation.node.clock.millis())}


@command("emuSetClock", {"emuSetClock": of_type("date")}, admin_only=True)
async def emu_set_clock(operation: Operation) -> Document:
    await set_to(operation.node, date_millis(operation.arguments["emuSetClock"]) / 1000)
    return {"localTime": date_from_millis(operation.node.clock.millis())}
