"""Turns a server into a replica set of several members, whose roles a test's rollback restores."""

from collections.abc import Callable
from functools import partial

from mongoemu.commands.controls.rewinding import Rewinder
from mongoemu.commands.members.routing import Routing
from mongoemu.execution.kinds.server_documents import keep_set_configuration
from mongoemu.node.members.member import Condition, Member
from mongoemu.node.members.replica_set import ReplicaSet
from mongoemu.node.members.rollback import Rollback
from mongoemu.node.monitoring.instruments import Instrument
from mongoemu.node.state import Node
from mongoemu_storage.values.types import Document


def form(node: Node, members: list[Member], config: Document) -> ReplicaSet:
    """Start the replica set. `members[0]` is on this process's own port."""
    # Change streams that are already open ignore the commit point. Kill them; drivers resume.
    node.cursors.kill_where(lambda cursor: cursor.is_change_stream)
    rollback = Rollback(node, node.part(Rewinder).states)
    replica_set = ReplicaSet(node, members, rollback.to, partial(keep_set_configuration, node))
    node.members = node.ports = replica_set
    routing = node.routing = Routing(replica_set)
    node.parts[_MemberStates] = _MemberStates(replica_set, routing)
    node.endpoint = members[0]
    node.topology.writable = False
    replica_set.take_configuration(config)
    replica_set.settle()
    node.tasks.start_soon(replica_set.settle_on_time)
    return replica_set


class _MemberStates(Instrument):
    """Saves and restores the members' conditions and roles around a test. It intercepts nothing."""

    def __init__(self, replica_set: ReplicaSet, routing: Routing) -> None:
        super().__init__(replica_set.node)
        self._set = replica_set
        self._routing = routing

    def discard(self) -> None:
        for member in self._set.members:
            member.condition, member.held = Condition(), None
        self._set.replication.committed = None
        running = [member for member in self._set.members if member.is_running]
        self._restore_primary(max(running, key=lambda member: member.priority))

    def save(self) -> Callable[[], None]:
        replica_set, topology = self._set, self.node.topology
        members = {
            member: (member.host, member.condition, member.held) for member in replica_set.members
        }
        primary, committed = replica_set.primary, replica_set.replication.committed
        config = topology.config

        def put_back() -> None:
            for member in replica_set.members:
                as_new = member.host, Condition(), None
                member.name, member.condition, member.held = members.get(member, as_new)
            replica_set.replication.committed = committed
            version = topology.config["version"]
            if topology.config != {**config, "version": version}:
                # Drivers would take a lower version for a stale primary's.
                replica_set.take_configuration({**config, "version": version + 1})
            self._restore_primary(primary)

        return put_back

    def _restore_primary(self, primary: Member | None) -> None:
        """Restore the earlier primary after a test. The data needs no rollback by then."""
        replica_set, former = self._set, self._set.primary
        replica_set.views.discard_all()
        replica_set.replication.note_rewind()
        if primary is not former:
            replica_set.step_down()
            if primary is not None:
                replica_set.step_up(primary)
            self._routing.start_grace_period(former)
        replica_set.settle()
