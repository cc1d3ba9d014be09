"""The members' states and elections. Elections take no time, and follow MongoDB's rules."""

import math
from bisect import bisect_right
from collections.abc import Callable
from typing import NoReturn

import trio

from mongoemu.node.client import Client
from mongoemu.node.members.member import (
    ARBITER,
    BY_CONTROL,
    DOWN,
    PRIMARY,
    RECOVERING,
    REMOVED,
    SECONDARY,
    Member,
)
from mongoemu.node.members.replication import Replication
from mongoemu.node.members.views import Views
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu.node.topology import with_defaults
from mongoemu.node.unexpected import contained
from mongoemu_storage.transactions.moments import Moment
from mongoemu_storage.values import codes
from mongoemu_storage.values.types import Document


class ReplicaSet:
    """The members and their roles. After changing a member's condition, call `settle`."""

    def __init__(
        self,
        node: Node,
        members: list[Member],
        roll_back: Callable[[Moment], None],
        save_term: Callable[[], None],
    ) -> None:
        self.node = node
        self.members = members  # the first has this process's own port
        self.primary: Member | None = None
        self.elections: list[int] = []  # the cluster time of each
        self.replication = Replication(node.catalog, members)
        self.views = Views(node.catalog, self.replication, node.cursors.kill_of)
        self.writers: set[Operation] = set()  # the operations that a step-down interrupts
        self.has_lag = False  # if False, every member has every write at once
        self.moved = trio.Event()  # set when a member's position or state changes
        self.no_takeover_before = -math.inf
        self._roll_back = roll_back
        self._save_term = save_term
        self._alarm = trio.CancelScope()
        self._is_in_outage = False
        self._announced: dict[Member, object] = {}
        self._positions: object = None

    def member_of(self, client: Client) -> Member:
        return client.member or self.members[0]

    @property
    def vote_majority(self) -> int:
        return sum(member.votes for member in self.members) // 2 + 1

    @property
    def configured(self) -> list[Member]:
        """The members in the configuration, in its order."""
        by_host = {member.host: member for member in self.members}
        return [by_host[entry["host"]] for entry in self.node.topology.config["members"]]

    def term_at(self, time: int) -> int:
        later = len(self.elections) - bisect_right(self.elections, time)
        return max(self.node.topology.term - later, 1)

    def take_configuration(self, config: Document) -> None:
        """Adopt a configuration, in which each host must be one of the members."""
        self.node.topology.config = config
        entries = {entry["host"]: with_defaults(entry) for entry in config["members"]}
        for member in self.members:
            member.entry = entries.get(member.host, {})
        self.no_takeover_before = -math.inf
        self._announced.clear()

    def settle(self, asker: Client | None = None) -> None:
        """Replicate, step down and elect as conditions require. `asker` stays connected."""
        replication = self.replication
        if replication.has_been_rewound():
            self.views.discard_all()
            replication.note_rewind()
        if self.primary is not None and not self._can_stay(self.primary):
            self.step_down()
        due = replication.update(self.primary)
        if (winner := self._winner()) is not None:
            self.elect(winner, asker)
            return
        if self.views.are_open:
            in_use = {cursor.snapshot for cursor in self.node.cursors.by_id.values()}
            self.views.refresh(in_use | {each.snapshot for each in self.node.operations.values()})
        self._announce(asker)
        ends = [self.no_takeover_before, *(each.condition.frozen_until for each in self.members)]
        due = min([due, *(end for end in ends if end > replication.seconds())])
        self._alarm.deadline = due - replication.skipped_seconds

    async def settle_on_time(self) -> NoReturn:
        """Settle whenever a lag or a freeze has run out."""
        while True:
            with self._alarm:
                await trio.sleep_forever()
            self._alarm = trio.CancelScope()
            with contained("replication"):
                self.settle()

    def why_not_electable(self, member: Member) -> str | None:
        """Why the member cannot be elected, apart from a freeze; None if it can."""
        voters = [each for each in self.members if each.votes and each.is_running]
        committed, end = self.replication.committed, self.node.log.end
        has = min(member.position, end)
        if not member.is_running:
            return "it is stopped"
        if not member.priority:
            return "its priority is 0" if member.entry else "it is not in the configuration"
        if len(voters) < self.vote_majority:
            return "a majority of the members is not running"
        if has < self.node.log.start:
            return "it is further behind than the change log reaches"
        votes = sum(not each.has_data or min(each.position, end) <= has for each in voters)
        if votes < self.vote_majority or has < (committed.mark.position if committed else end):
            return "it lacks writes that a majority has, or that the voters have"
        return None

    def is_frozen(self, member: Member) -> bool:
        return member.condition.frozen_until > self.replication.seconds()

    def freeze(self, member: Member, seconds: float) -> None:
        until = self.replication.seconds() + seconds
        member.condition = member.condition._replace(frozen_until=until)

    def best_of(self, members: list[Member]) -> Member | None:
        """The one that would win an election among these."""
        end = self.node.log.end
        unfrozen = (each for each in members if not self.is_frozen(each))
        return max(
            (each for each in unfrozen if not self.why_not_electable(each)),
            key=lambda m: (min(m.position, end), m.replicates and not m.delay, m.priority),
            default=None,
        )

    def step_down(self) -> None:
        """Leave the set without a primary. Writes and transactions are interrupted; reads go on."""
        node = self.node
        for operation in self.writers:
            operation.kill(codes.InterruptedDueToReplStateChange)
        for session in list(node.sessions.transactions.values()):
            session.interrupt(codes.InterruptedDueToReplStateChange)
            session.reload()  # the next primary does not know the transaction
        self.primary, node.topology.writable = None, False

    def step_down_all(self, seconds: float) -> None:
        for member in self.members:
            self.freeze(member, seconds)
        self.step_down()
        self.settle()

    def elect(self, member: Member, asker: Client | None = None) -> None:
        """Make an electable member primary, rolling back the writes that it lacks."""
        self.step_down()
        self.replication.update(None)
        if ahead := [m for m in self.members if m.has_data and m.position > member.position]:
            assert member.held is not None
            for each in ahead:
                each.rollbacks += 1
                each.held = member.held
                self._end_work_on(each, codes.InterruptedDueToReplStateChange, asker)
            self._roll_back(member.held)
            self.views.note_rewind()
            self.replication.note_rewind()
        member.set_pause(BY_CONTROL, False)
        self.step_up(member)
        self.settle(asker)

    def step_up(self, member: Member) -> None:
        """Make the member primary in a new term, without rolling anything back."""
        node, topology = self.node, self.node.topology
        self.primary, topology.writable = member, True
        topology.term += 1
        topology.announce_change()
        self.elections.append(node.log.tick())
        timeout = topology.full_config["settings"]["electionTimeoutMillis"] / 1000
        self.no_takeover_before = self.replication.seconds() + timeout
        self.replication.update(member)
        if node.disk is not None:  # drivers would take a lower term for a stale primary's
            self._save_term()

    def open(self) -> None:
        """With `refuse`, this makes the set the node's `Ports`, so that an outage covers all."""
        self._is_in_outage = False
        self._set_ports()

    def refuse(self) -> None:
        self._is_in_outage = True
        self._set_ports()

    def _can_stay(self, primary: Member) -> bool:
        running = sum(member.votes and member.is_running for member in self.members)
        return primary.is_running and primary.priority > 0 and running >= self.vote_majority

    def _winner(self) -> Member | None:
        """Whom to elect now, if anyone. A takeover needs all writes and a higher priority."""
        if (primary := self.primary) is None:
            return self.best_of(self.members)
        if self.replication.seconds() < self.no_takeover_before:
            return None
        rivals = [m for m in self.members if m.priority > primary.priority and not m.held]
        return self.best_of(rivals)

    def _state_of(self, member: Member) -> str:
        if not member.is_running:
            return DOWN
        if not member.has_data:
            return ARBITER if member.entry else REMOVED
        if member is self.primary:
            return PRIMARY
        return RECOVERING if member.position < self.node.log.start else SECONDARY

    def _announce(self, asker: Client | None) -> None:
        """Update each member's state, and wake the monitors and operations that wait for that."""
        node, topology = self.node, self.node.topology
        version, skipped = topology.config["version"], self.replication.skipped_seconds
        shared = self.primary, topology.term, version, skipped
        for member in self.members:
            state = self._state_of(member)
            if self._announced.get(member) != (state, shared):
                self._announced[member] = state, shared
                before, member.state = member.state, state
                if state == DOWN != before:
                    self._end_work_on(member, codes.InterruptedAtShutdown, asker)
                if DOWN in (state, before):
                    self._set_ports()
                member.announce_change()
        self.has_lag = self.views.are_open or any(member.held for member in self.members)
        positions = [self.replication.committed, *((m.held, m.state) for m in self.members), shared]
        if positions != self._positions:
            self._positions = positions
            self.moved.set()
            self.moved = trio.Event()
            node.log.publish(node.log.durable_end)  # wakes change streams

    def _set_ports(self) -> None:
        # Relays connect to the first member's port, so it stays open while that member is stopped.
        serves_relays = any(member.is_relayed for member in self.members)
        for member in self.members:
            is_open = not member.condition.is_stopped or (serves_relays and not member.is_relayed)
            (member.ports.open if is_open and not self._is_in_outage else member.ports.refuse)()

    def _end_work_on(self, member: Member, code: int, asker: Client | None) -> None:
        """End a member's cursors, operations and connections, as when it stops or rolls back."""
        node = self.node
        node.cursors.kill_where(lambda cursor: self.member_of(cursor.operation.client) is member)
        dropped = {c for c in node.clients.values() if self.member_of(c) is member} - {asker}
        for operation in node.operations.values():
            if operation.client in dropped:
                operation.kill(code)
        node.hang_up_on(filter(None, dropped))
