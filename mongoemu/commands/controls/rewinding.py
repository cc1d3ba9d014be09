"""The commands by which a test moves the whole server: to a snapshot, to empty, or on in time."""

from typing import Any

from mongoemu.commands.table import command
from mongoemu.execution.kinds.server_documents import keep_set_configuration
from mongoemu.execution.writes.expiry import expire_documents
from mongoemu.node.monitoring.instruments import clear_instruments
from mongoemu.node.operation import Operation
from mongoemu.node.parameters import initial_parameters
from mongoemu.node.state import Node
from mongoemu.query.fields import NUMBER, STRING
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.transactions.saved_states import SavedStates
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document, date_from_millis

MOST_SNAPSHOTS = 1000

# Without them, a reset would lock out the client that asked for it.
_KEPT_BY_RESET = frozenset(
    Namespace("admin", name) for name in ("system.users", "system.roles", "system.version")
)
_UNINTERRUPTED = frozenset({"hello", "isMaster"})
_LAST_SECOND = 2**32 - 2**24  # a timestamp's seconds are 32 bits, and time goes on after a jump


def _guard_disk(node: Node, harm: str) -> None:
    if node.disk is not None and not node.settings.allow_reset:
        raise MongoError(codes.IllegalOperation, f"{harm}; --allow-reset permits that")


class _Snapshot:
    def __init__(self, node: Node, states: SavedStates) -> None:
        self.state = states.save()
        self.clock_offset = node.clock.offset
        self.parameters = dict(node.parameters)


class Rewinder:
    """Sessions stay, with their transaction numbers, because drivers keep theirs in a pool."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._states = SavedStates(node.catalog)
        self._snapshots: dict[object, _Snapshot] = {}

    def snapshot(self, name: object) -> None:
        self.discard(name)
        if len(self._snapshots) >= MOST_SNAPSHOTS:
            message = f"mongoemu keeps at most {MOST_SNAPSHOTS} snapshots; use a name again"
            raise MongoError(codes.ExceededMemoryLimit, message)
        self._snapshots[name] = _Snapshot(self._node, self._states)

    def discard(self, name: object) -> None:
        if name in self._snapshots:
            self._states.discard(self._snapshots.pop(name).state)

    def restore(self, name: object) -> None:
        if name not in self._snapshots:
            raise MongoError(codes.NoSuchKey, f"there is no snapshot named '{name}'")
        snapshot = self._snapshots[name]
        self._begin("emuRestore", snapshot.clock_offset)
        self._states.restore(snapshot.state)
        self._node.parameters.update(snapshot.parameters)
        keep_set_configuration(self._node)  # it is not rewound, as clients depend on it

    def reset(self) -> None:
        node = self._node
        self._begin("emuReset", 0.0)
        self._states.keep_only([c for c in node.catalog if c.namespace in _KEPT_BY_RESET])
        node.parameters.update(initial_parameters(node.settings.setParameter))
        keep_set_configuration(node)
        clear_instruments(node)

    def _begin(self, name: str, clock_offset: float) -> None:
        """End all that is under way. Nothing else runs before the data has changed."""
        node = self._node
        _guard_disk(node, f"{name} would overwrite the data in --dbpath")
        if node.disk is not None:
            node.disk.rewrite()
        reason = f"{name} has replaced the server's data"
        for session in list(node.sessions.transactions.values()):
            session.abort(reason)
        node.cursors.kill_all(reason)
        for operation in node.operations.values():
            if operation.command.name not in _UNINTERRUPTED:
                operation.kill(codes.Interrupted, f"operation was interrupted: {reason}")
        if node.write_lock is not None:
            node.write_lock.released.set()
            node.write_lock = None
        node.topology.frozen_until += clock_offset - node.clock.offset
        node.clock.offset = clock_offset


def snapshot(node: Node, name: str) -> None:
    node.rewinder.snapshot(name)


def restore(node: Node, name: str) -> None:
    node.rewinder.restore(name)


def reset(node: Node) -> None:
    node.rewinder.reset()


async def advance_clock(node: Node, seconds: float) -> None:
    if not 0 <= seconds <= _LAST_SECOND - node.clock.seconds():
        message = f"the clock moves only forward, and not past the year 2105; got {seconds} seconds"
        raise MongoError(codes.BadValue, message)
    _guard_disk(node, "moving the clock would expire the data in --dbpath for good")
    node.clock.offset += seconds
    node.expire()
    if node.parameters["ttlMonitorEnabled"]:
        await expire_documents(node)


def _seconds(value: Any, path: str) -> float:
    return float(str(NUMBER(value, path)))


@command("emuSnapshot", {"emuSnapshot": STRING}, required=["emuSnapshot"], admin_only=True)
async def emu_snapshot(operation: Operation) -> Document:
    operation.node.rewinder.snapshot(operation.arguments["emuSnapshot"])
    return {}


@command("emuRestore", {"emuRestore": STRING}, required=["emuRestore"], admin_only=True)
async def emu_restore(operation: Operation) -> Document:
    operation.node.rewinder.restore(operation.arguments["emuRestore"])
    return {}


@command("emuReset", {}, admin_only=True)
async def emu_reset(operation: Operation) -> Document:
    operation.node.rewinder.reset()
    return {}


@command(
    "emuAdvanceClock", {"emuAdvanceClock": _seconds}, required=["emuAdvanceClock"], admin_only=True
)
async def emu_advance_clock(operation: Operation) -> Document:
    await advance_clock(operation.node, operation.arguments["emuAdvanceClock"])
    return {"localTime": date_from_millis(operation.node.clock.millis())}
