"""What reads and change streams see on a member that is behind, or at the commit point."""

from collections.abc import Callable, Container

from mongoemu.changes.feed import Feed
from mongoemu.node.members.member import Member
from mongoemu.node.members.replication import Replication, time_of
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.tables import Table
from mongoemu_storage.transactions.moments import Moment, MomentView


class Views:
    """The snapshots that lagging members read from, each opened by the first read that needs it."""

    def __init__(
        self,
        catalog: Catalog,
        replication: Replication,
        kill_cursors_of: Callable[[MomentView], None],
    ) -> None:
        self.catalog = catalog
        self._kill_cursors_of = kill_cursors_of
        self._replication = replication
        self._open: dict[tuple[Member, bool], MomentView] = {}
        self._feeds: dict[Member, Feed] = {}

    @property
    def are_open(self) -> bool:
        return bool(self._open)

    def moment_of(self, member: Member, only_committed: bool) -> Moment | None:
        if only_committed:
            return min(member.held, self._replication.committed, key=time_of)
        return member.held

    def end_of(self, member: Member, only_committed: bool) -> int:
        """The log position up to which the member may show changes."""
        moment, end = self.moment_of(member, only_committed), self.catalog.log.durable_end
        return end if moment is None else min(end, moment.mark.position)

    def view_of(self, member: Member, only_committed: bool) -> MomentView | None:
        """The snapshot that a read on the member sees; None for the current data."""
        moment = self.moment_of(member, only_committed)
        if moment is None:
            return None
        view = self._open.get((member, only_committed))
        if view is None:
            view = self._open[member, only_committed] = MomentView(self.catalog, moment)
        view.move_to(moment)
        return view

    def feed_of(self, member: Member) -> Feed:
        if member not in self._feeds:
            self._feeds[member] = _CommittedFeed(self, member)
        return self._feeds[member]

    def refresh(self, in_use: Container[object]) -> None:
        """Move the views that are in use to where their members are, and discard unneeded ones."""
        for key, view in list(self._open.items()):
            moment = self.moment_of(*key)
            if view in in_use and time_of(moment) >= max(view.time, self.catalog.log.floor):
                view.move_to(moment or self._replication.now())
            elif moment is not view.moment:
                self._discard(key)

    def note_rewind(self) -> None:
        for key, view in list(self._open.items()):
            if self.catalog.log.holds(view.moment.mark):
                view.note_rollback()
            else:
                self._discard(key)

    def discard_all(self) -> None:
        for key in list(self._open):
            self._discard(key)

    def _discard(self, key: tuple[Member, bool]) -> None:
        view = self._open.pop(key)
        self._kill_cursors_of(view)
        view.discard()


class _CommittedFeed(Feed):
    """A member's change events: only majority-committed ones, which are never rolled back."""

    def __init__(self, views: Views, member: Member) -> None:
        super().__init__(views.catalog)
        self._views = views
        self._member = member

    @property
    def time(self) -> int:
        return int(min(self.log.time, time_of(self._member.held)))

    def reachable_end(self) -> int:
        return self._views.end_of(self._member, only_committed=True)

    def table(self, namespace: Namespace) -> Table | None:
        view = self._views.view_of(self._member, only_committed=True)
        return super().table(namespace) if view is None else view.table(namespace)
