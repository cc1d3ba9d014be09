"""A server's life as a list of segments, each with one owner and the saved state at its start.

An owner's segments are usually the last, and restoring a state undoes them. But a session fixture
that is first needed in the middle of a module outlives the module's fixtures. Then the later
segments are undone too, and their edits are replayed.
"""

from bisect import bisect_right
from collections.abc import Awaitable, Collection, Hashable

from mongoemu.commands.controls.isolation.beliefs import CATALOG_COMMANDS, Beliefs, is_connected_app
from mongoemu.commands.controls.isolation.conditions import Conditions
from mongoemu.commands.controls.rewinding import Rewinder, end_work
from mongoemu.commands.controls.watching.reports import forget_latest
from mongoemu.execution.kinds.server_documents import keep_set_configuration
from mongoemu.node.command import Reply
from mongoemu.node.cursors import Cursor
from mongoemu.node.operation import Handler, Operation
from mongoemu.node.state import Node
from mongoemu_storage.transactions.edits import Edits, StandIns

_APPLICATION = object()  # owns what `Beliefs` puts back
# Drivers and open streams send these at any time, and they leave nothing to undo.
_IDLE_COMMANDS = frozenset({"hello", "isMaster", "ping", "getMore", "killCursors"})


class _Segment:
    def __init__(
        self, node: Node, owner: Hashable, conditions: Conditions, first_operation: int, since: int
    ) -> None:
        self.owner = owner
        states, lacked_from = node.part(Rewinder).states, node.log.end
        self.states = [states.save()]  # restored in order, so the last sets the catalog
        if node.members is not None:
            # A failover cuts the log and revives what was dropped. Members behind need both back.
            lacked_from = node.members.replication.keep_from(lacked_from)
            self.states.insert(0, states.save(node.members.replication.dropped_collections()))
        self.log_mark = node.log.mark()
        self.log_tail = node.log.tail(lacked_from)
        self.conditions = conditions
        self.first_operation = first_operation
        self.older_clients = since  # the highest id of a connection that was there before it
        self.hang_ups = node.hang_ups


class Segments:
    """An interceptor. A segment begins with its first command, so an idle owner costs nothing."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._segments: list[_Segment] = []
        self._is_due = False  # the next command begins a segment
        self._older_clients = 0
        self.owner: Hashable = None
        self.beliefs = Beliefs(node)
        node.interceptors.insert(0, self)
        node.before_control = self._begin_if_due
        node.part(Rewinder).is_held_by_fixture = self._is_older_than_owner

    def __call__(self, operation: Operation, proceed: Handler) -> Awaitable[Reply]:
        name = operation.command.name
        if self._is_due and name not in _IDLE_COMMANDS:
            self._begin_if_due(operation.id)
        if name in CATALOG_COMMANDS:
            return self.beliefs.observe(operation, proceed, self.owner is not None)
        return proceed(operation)

    def attribute_to(self, owner: Hashable) -> None:
        self.owner, self._older_clients = owner, self._node.clients_seen
        self._is_due = owner != (self._segments[-1].owner if self._segments else None)

    def undo(self, owners: Collection[Hashable]) -> None:
        forget_latest(self._node)
        if ended := [segment for segment in self._segments if segment.owner in owners]:
            self.beliefs.note_end(ended[0].older_clients, ended[0].hang_ups != self._node.hang_ups)
            self._remove({*owners, _APPLICATION} if self.beliefs.review() else owners)
            self._put_beliefs_back()

    def _begin_if_due(self, first_operation: int | None = None) -> None:
        if self._is_due:
            self._is_due = False
            if self._segments and self._segments[-1].owner is None:
                self.beliefs.forget_missing()  # a drop with no owner is permanent
            if self.beliefs.review():
                self._remove([_APPLICATION], first_operation)
                self._put_beliefs_back(first_operation)
            self._begin(self.owner, first_operation)

    def _begin(self, owner: Hashable, first_operation: int | None) -> None:
        node = self._node
        if not self._segments or self._segments[-1].owner != owner:
            first = first_operation or node.operations_seen + 1
            segment = _Segment(node, owner, Conditions.of(node), first, self._older_clients)
            self._segments.append(segment)

    def _put_beliefs_back(self, first_operation: int | None = None) -> None:
        if self.beliefs.are_missing():
            self._begin(_APPLICATION, first_operation)
            self.beliefs.put_back()
            self._skip_events(self._segments[-1].log_mark.position)

    def _remove(self, owners: Collection[Hashable], next_operation: int | None = None) -> None:
        node, segments, states = self._node, self._segments, self._node.part(Rewinder).states
        first = next((n for n, each in enumerate(segments) if each.owner in owners), None)
        if first is None:
            return
        self._end_work_of(owners, next_operation)
        oldest, later_conditions = segments[first], Conditions.of(node)
        kept = []
        while len(segments) > first:
            segment = segments.pop()
            if segment.owner not in owners:
                states.follow_log()
                saved = [state for each in (*segments[first:], segment) for state in each.states]
                kept.append((segment, Edits(node.catalog, saved), later_conditions))
            for state in segment.states:
                states.restore(state)
                states.discard(state)
            later_conditions = segment.conditions
        conditions = oldest.conditions
        node.part(Rewinder).set_offset(conditions.clock_offset)
        self._rewind_log(oldest)
        stand_ins: StandIns = {}
        for segment, edits, at_end in reversed(kept):
            segments.append(
                _Segment(
                    node, segment.owner, conditions, segment.first_operation, segment.older_clients
                )
            )
            conditions = conditions.changed_like(segment.conditions, at_end)
            edits.redo(node.catalog, stand_ins)
        conditions.put_in_place(node)
        keep_set_configuration(node)  # it is not rewound, as clients depend on it
        if kept:
            self._skip_events(oldest.log_mark.position)

    def _end_work_of(self, owners: Collection[Hashable], next_operation: int | None) -> None:
        def spares_operation(operation: Operation) -> bool:
            return operation.id == next_operation or (
                operation.is_asleep and self._owner_of(operation) not in owners
            )

        def spares_cursor(cursor: Cursor) -> bool:
            return cursor.snapshot is None and (
                self._owner_of(cursor.operation) not in owners or self._is_apps_stream(cursor)
            )

        reason = "a rollback has replaced the server's data"
        end_work(self._node, reason, spares_cursor, spares_operation)

    def _rewind_log(self, segment: _Segment) -> None:
        node, log = self._node, self._node.log
        log.rewind(segment.log_mark, segment.log_tail, is_stored=node.disk is not None)
        node.part(Rewinder).states.skip_log()
        self._skip_events(segment.log_mark.position)

    def _skip_events(self, position: int) -> None:
        """Make open change streams skip the events of restoring and replaying data."""
        for cursor in self._node.cursors.by_id.values():
            cursor.note_rollback(position)

    def _owner_of(self, operation: Operation) -> Hashable:
        place = bisect_right(self._segments, operation.id, key=lambda each: each.first_operation)
        return self._segments[place - 1].owner if place else None

    def _is_apps_stream(self, cursor: Cursor) -> bool:
        """Whether it is an application's change stream, which may open late, during a test."""
        return cursor.is_change_stream and is_connected_app(self._node, cursor.operation.client)

    def _is_older_than_owner(self, cursor: Cursor) -> bool:
        return self.owner is not None and (
            self._owner_of(cursor.operation) != self.owner or self._is_apps_stream(cursor)
        )
