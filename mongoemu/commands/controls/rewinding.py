"""The commands by which a test moves the whole server: to a snapshot, or to empty."""

from collections.abc import Callable

from mongoemu.commands.controls.unacknowledged import finish_writes
from mongoemu.commands.table import command
from mongoemu.execution.kinds.server_documents import keep_set_configuration
from mongoemu.node.cursors import Cursor
from mongoemu.node.monitoring.instruments import clear_instruments
from mongoemu.node.operation import Operation
from mongoemu.node.parameters import initial_parameters
from mongoemu.node.state import Node
from mongoemu.query.fields import STRING
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.transactions.saved_states import SavedStates
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

MOST_SNAPSHOTS = 1000

# Without them, a reset would lock out the client that asked for it.
_KEPT_BY_RESET = frozenset(
    Namespace("admin", name) for name in ("system.users", "system.roles", "system.version")
)
_UNINTERRUPTED = frozenset({"hello", "isMaster"})


def guard_disk(node: Node, harm: str) -> None:
    if node.disk is not None and not node.settings.allow_reset:
        raise MongoError(codes.IllegalOperation, f"{harm}; --allow-reset permits that")


def end_work(
    node: Node,
    reason: str,
    spares_cursor: Callable[[Cursor], bool] = lambda _: False,
    spares_operation: Callable[[Operation], bool] = lambda _: False,
) -> None:
    """End what is under way, because the data is about to change without the log."""
    if node.disk is not None:
        node.disk.rewrite()
    for session in list(node.sessions.transactions.values()):
        session.abort(reason)
    node.cursors.kill_all(reason, spares_cursor)
    readers = {cursor.pinned_by for cursor in node.cursors.by_id.values()}
    for operation in node.operations.values():
        is_spared = operation in readers or spares_operation(operation)
        if not is_spared and operation.command.name not in _UNINTERRUPTED:
            operation.kill(codes.Interrupted, f"operation was interrupted: {reason}")
    if node.write_lock is not None:
        node.write_lock.released.set()
        node.write_lock = None


class _Snapshot:
    def __init__(self, node: Node, states: SavedStates) -> None:
        self.state = states.save()
        self.clock_offset = node.clock.offset
        self.parameters = dict(node.parameters)
        self.chance = node.chance.save()
        self._states = states

    def __del__(self) -> None:
        """Free the state only now: a snapshot that a test overwrites returns after the test."""
        self._states.discard(self.state)


class Rewinder:
    """A server's saved states. Sessions are not among them, as drivers keep those in a pool."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self.states = SavedStates(node.catalog)
        self.snapshots: dict[str, _Snapshot] = {}
        # A test that moves the clock does not make such a cursor time out.
        self.is_held_by_fixture: Callable[[Cursor], bool] = lambda _: False

    def set_offset(self, offset: float) -> None:
        """Move the wall clock without ageing cursors, sessions or transactions."""
        node = self._node
        if shift := offset - node.clock.offset:
            node.clock.offset = offset
            node.topology.frozen_until += shift
            for cursor in node.cursors.by_id.values():
                cursor.last_used += shift
            for session in node.sessions.by_key.values():
                session.last_used += shift
                session.transaction_started += shift


def snapshot(node: Node, name: str) -> None:
    rewinder = node.part(Rewinder)
    if name not in rewinder.snapshots and len(rewinder.snapshots) >= MOST_SNAPSHOTS:
        message = f"mongoemu keeps at most {MOST_SNAPSHOTS} snapshots; use a name again"
        raise MongoError(codes.ExceededMemoryLimit, message)
    rewinder.snapshots[name] = _Snapshot(node, rewinder.states)


def restore(node: Node, name: str) -> None:
    if (saved := node.part(Rewinder).snapshots.get(name)) is None:
        raise MongoError(codes.NoSuchKey, f"there is no snapshot named '{name}'")
    _prepare(node, "emuRestore", saved.clock_offset)
    node.part(Rewinder).states.restore(saved.state)
    node.log.clear()
    node.parameters.update(saved.parameters)
    node.chance.restore(saved.chance)
    keep_set_configuration(node)  # it is not rewound, as clients depend on it


def reset(node: Node) -> None:
    _prepare(node, "emuReset", 0.0)
    node.part(Rewinder).states.keep_only([c for c in node.catalog if c.namespace in _KEPT_BY_RESET])
    node.log.clear()
    node.parameters.update(initial_parameters(node.settings))
    keep_set_configuration(node)
    node.chance.reset()
    clear_instruments(node)


def _prepare(node: Node, name: str, clock_offset: float) -> None:
    """Prepare to replace the data, which the caller must do before anything else runs."""
    guard_disk(node, f"{name} would overwrite the data in --dbpath")
    end_work(node, f"{name} has replaced the server's data")
    node.part(Rewinder).set_offset(clock_offset)


@command("emuSnapshot", {"emuSnapshot": STRING}, admin_only=True)
async def emu_snapshot(operation: Operation) -> Document:
    await finish_writes(operation.node)
    snapshot(operation.node, operation.arguments["emuSnapshot"])
    return {}


@command("emuRestore", {"emuRestore": STRING}, admin_only=True)
async def emu_restore(operation: Operation) -> Document:
    await finish_writes(operation.node)
    restore(operation.node, operation.arguments["emuRestore"])
    return {}


@command("emuReset", {}, admin_only=True)
async def emu_reset(operation: Operation) -> Document:
    await finish_writes(operation.node)
    reset(operation.node)
    return {}
