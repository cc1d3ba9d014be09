"""How far each member has replicated the log, and how far a majority has: the commit point."""

import math
from bisect import bisect_right
from operator import attrgetter
from typing import NamedTuple

from mongoemu.node.members.member import Member
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.transactions.moments import Layout, Moment

_NO_OP_SECONDS = 10  # an idle primary writes a no-op this often; drivers use it for staleness


class _Step(NamedTuple):
    """A point in the log and when it was reached, for a lagging member to catch up to."""

    seconds: float
    moment: Moment


def time_of(moment: Moment | None) -> float:
    return math.inf if moment is None else moment.mark.time


class Replication:
    """Tracks each member's position in the log. None means caught up, which needs no tracking."""

    def __init__(self, catalog: Catalog, members: list[Member]) -> None:
        self._catalog = catalog
        self._clock = catalog.log.clock
        self._log = catalog.log
        self._members = members
        self.committed: Moment | None = None
        self.skipped_seconds = 0.0  # how far tests have moved the wall clock forward
        self._offset = self._clock.offset
        self._steps: list[_Step] = []
        self._latest: Moment | None = None
        self._rewinds = self._log.rewinds
        self._log.readers.add(self)

    def seconds(self) -> float:
        """The time for lags and freezes. A test can move it forward, but not back."""
        return self._clock.monotonic() + self.skipped_seconds

    @property
    def write_majority(self) -> int:
        voters = [member for member in self._members if member.votes]
        return min(len(voters) // 2 + 1, sum(member.has_data for member in voters))

    def now(self) -> Moment:
        """The end of the log. The catalog is copied only if it has changed since the last call."""
        log, latest = self._log, self._latest
        if latest is not None and latest.mark.position >= log.start and log.holds(latest.mark):
            if latest.mark.time == log.time:
                return latest
            if all(change.record_id for change in log.between(latest.mark.position, log.end)):
                self._latest = Moment(log.mark(), latest.layout)
                return self._latest
        self._latest = Moment(log.mark(), Layout(self._catalog))
        return self._latest

    def includes(self, moment: Moment | None, time: int) -> bool:
        """Whether a member at this moment has every change up to the cluster time."""
        return (
            moment is None
            or moment.mark.time >= time
            or moment.mark.position >= self._log.position_of(time + 1)
        )

    def keep_from(self, wanted: int) -> int:
        """The log asks this before it drops old changes: the first that a member still needs."""
        needed = [member.position for member in self._members if member.has_data]
        return int(min([wanted, *(each for each in needed if each >= self._log.start)]))

    def dropped_collections(self) -> list[Collection]:
        """Collections that the primary has dropped, but that a lagging member still needs."""
        moments = [*(m.held for m in self._members), *(step.moment for step in self._steps)]
        layouts = {moment.layout for moment in moments if moment is not None}
        held = {each for layout in layouts for each in layout.by_name.values()}
        return [each for each in held if self._catalog.get(each.namespace) is not each]

    def has_been_rewound(self) -> bool:
        return self._rewinds != self._log.rewinds

    def note_rewind(self) -> None:
        """After the log is cut back, move any member that was past its new end to that end."""
        log = self._log
        self._rewinds, self._latest = log.rewinds, None
        self._steps = [step for step in self._steps if log.holds(step.moment.mark)]
        for member in self._members:
            if member.held is not None and not log.holds(member.held.mark):
                member.held = self.now()
        if self.committed is not None and not log.holds(self.committed.mark):
            self.committed = self.now()

    def update(self, primary: Member | None) -> float:
        """Replicate. Returns the time, in `seconds`, at which a lagging member is next due."""
        data_bearing = [member for member in self._members if member.has_data]
        self._record_step(data_bearing)
        self._follow_clock(primary)
        for member in self._members:
            follows = primary is not None and member.replicates and not member.delay
            if member is primary or follows or not member.has_data:
                member.held = None
            elif member.held is None:
                member.held = self.now()
        # With no primary, members catch up with the furthest of those that run.
        source = max((m.held for m in data_bearing if m.is_running), key=time_of, default=None)
        due = [self._catch_up(m, source) for m in data_bearing if m.held and m.replicates]
        self._commit(primary, [member for member in data_bearing if member.votes])
        if not any(member.held for member in data_bearing):
            self._latest = None  # it would keep dropped collections in memory
        return min(due, default=math.inf)

    def _follow_clock(self, primary: Member | None) -> None:
        clock = self._clock
        self.skipped_seconds += max(clock.offset - self._offset, 0)
        self._offset = clock.offset
        if primary is not None and clock.seconds() > (self._log.time >> 32) + _NO_OP_SECONDS:
            self._log.tick()

    def _record_step(self, data_bearing: list[Member]) -> None:
        steps = self._steps
        lagging = [time_of(member.held) for member in data_bearing if member.delay]
        passed = max(min(lagging, default=math.inf), self._log.floor)
        del steps[: bisect_right(steps, passed, key=attrgetter("moment.mark.time"))]
        if self._log.time > (steps[-1].moment.mark.time if steps else passed):
            steps.append(_Step(self.seconds(), self.now()))

    def _catch_up(self, member: Member, source: Moment | None) -> float:
        steps, reached = self._steps, source
        due = bisect_right(steps, self.seconds() - member.delay, key=attrgetter("seconds"))
        if member.delay:
            reached = min(source, steps[due - 1].moment, key=time_of) if due else member.held
        member.held = max(member.held, reached, key=time_of)
        return steps[due].seconds + member.delay if due < len(steps) else math.inf

    def _commit(self, primary: Member | None, voters: list[Member]) -> None:
        """Advance the commit point to what a majority has, if there is a primary."""
        furthest_first = sorted((member.held for member in voters), key=time_of, reverse=True)
        reached = furthest_first[self.write_majority - 1]
        if reached is not None:
            self.committed = self.committed or self.now()
        if primary is not None:
            self.committed = max(reached, self.committed, key=time_of)
