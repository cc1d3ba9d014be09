"""What a test can set besides data: the clock, parameters, snapshots, faults, the profiler."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

from mongoemu.commands.controls.rewinding import Rewinder
from mongoemu.node.monitoring.instruments import Instrument, instruments_of
from mongoemu.node.state import Node

Key = TypeVar("Key")
Value = TypeVar("Value")


class Conditions(NamedTuple):
    clock_offset: float
    parameters: dict[str, Any]
    snapshots: dict[str, Any]
    chance: Any  # the state of seeded random values
    instruments: dict[Instrument, Callable[[], None]]  # each with the function that restores it

    @classmethod
    def of(cls, node: Node) -> Self:
        instruments = {instrument: instrument.save() for instrument in instruments_of(node)}
        snapshots = dict(node.part(Rewinder).snapshots)
        parameters = dict(node.parameters)
        return cls(node.clock.offset, parameters, snapshots, node.chance.save(), instruments)

    def changed_like(self, before: Self, after: Self) -> Self:
        instruments = {
            instrument: put_back
            for instrument, put_back in (self.instruments | after.instruments).items()
            if instrument not in before.instruments
            or (instrument in self.instruments and instrument in after.instruments)
        }
        return type(self)(
            self.clock_offset + (after.clock_offset - before.clock_offset),
            self.parameters | _changes(before.parameters, after.parameters),
            self.snapshots | _changes(before.snapshots, after.snapshots),
            self.chance,
            instruments,
        )

    def put_in_place(self, node: Node) -> None:
        node.part(Rewinder).set_offset(self.clock_offset)
        node.parameters.update(self.parameters)
        node.part(Rewinder).snapshots = dict(self.snapshots)
        node.chance.restore(self.chance)
        for instrument in instruments_of(node):
            if instrument not in self.instruments:
                instrument.discard()
        for put_back in self.instruments.values():
            put_back()


def _changes(before: dict[Key, Value], after: dict[Key, Value]) -> dict[Key, Value]:
    return {key: value for key, value in after.items() if key not in before or before[key] != value}
