"""One member: its entry in the configuration, and what a test has done to it."""

import math
from typing import NamedTuple

from mongoemu.node.topology import Endpoint, Ports
from mongoemu_storage.transactions.moments import Moment
from mongoemu_storage.values.types import Document

PRIMARY, SECONDARY, RECOVERING, ARBITER = "PRIMARY", "SECONDARY", "RECOVERING", "ARBITER"
DOWN, REMOVED = "DOWN", "REMOVED"
BY_CONTROL = "pause"  # the reason of a pause by `member.pause()`, which ends if it is elected


class Condition(NamedTuple):
    """The conditions that a test can put a member in."""

    # Why replication is paused: `BY_CONTROL`, "fsync" or a fail point's name.
    pauses: frozenset[str] = frozenset()
    lag: float = 0.0
    is_stopped: bool = False
    frozen_until: float = -math.inf  # on the clock of `Replication.seconds`
    fsync_locks: int = 0


class Member(Endpoint):
    def __init__(self, host: str, port: int, ports: Ports, is_relayed: bool = False) -> None:
        super().__init__(port)
        self.name = host
        self.ports = ports
        self.is_relayed = is_relayed  # its clients come through another process
        self.is_lost = False  # that process cannot be reached
        self.entry: Document = {}  # its part of the configuration; empty if it was removed
        self.condition = Condition()
        self.held: Moment | None = None  # how far it has replicated; None if it is fully caught up
        self.state = SECONDARY
        self.rollbacks = 0

    @property
    def host(self) -> str:
        return self.name

    @property
    def is_running(self) -> bool:
        return not self.condition.is_stopped and not self.is_lost

    @property
    def has_data(self) -> bool:
        return bool(self.entry) and not self.entry["arbiterOnly"]

    @property
    def votes(self) -> bool:
        return bool(self.entry.get("votes"))

    @property
    def priority(self) -> float:
        return float(self.entry.get("priority", 0))

    @property
    def delay(self) -> float:
        return max(self.condition.lag, float(self.entry.get("secondaryDelaySecs", 0)))

    @property
    def replicates(self) -> bool:
        return self.has_data and self.is_running and not self.condition.pauses

    @property
    def position(self) -> float:
        """The log position that it has replicated up to; infinite if it is caught up."""
        return math.inf if self.held is None else self.held.mark.position

    def set_pause(self, reason: str, is_on: bool) -> None:
        pauses = self.condition.pauses | {reason} if is_on else self.condition.pauses - {reason}
        self.condition = self.condition._replace(pauses=pauses)
