"""Where a replica set's member stands in the log, and the data as that member sees it."""

from functools import cached_property
from typing import NamedTuple

from mongoemu_storage.catalog import Catalog
from mongoemu_storage.collection import Collection
from mongoemu_storage.log.changelog import Mark
from mongoemu_storage.log.entries import Change
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.transactions.saved_states import SavedState
from mongoemu_storage.transactions.snapshots import Snapshot


class Layout(SavedState):
    """The catalog at one time. It keeps the collections that are dropped later, uncopied."""

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(list(catalog))
        self._log = catalog.log
        self.by_name = {saved.source.namespace: saved.collection for saved in self.collections}

    @cached_property
    def entries(self) -> Catalog:
        """A catalog with the names, options and indexes of that time, but no documents."""
        catalog = Catalog(self._log)
        catalog.replace_all(
            [Collection(each.source, tuple(each.indexes), self._log) for each in self.collections]
        )
        return catalog


class Moment(NamedTuple):
    """A point between two statements, which can be read at, and rolled back to."""

    mark: Mark
    layout: Layout


class MomentView(Snapshot):
    """The data at a moment. Many reads share it, and it advances while their cursors are open."""

    is_shared = True

    def __init__(self, catalog: Catalog, moment: Moment) -> None:
        super().__init__(catalog, moment.mark.time)
        self.moment = moment

    def move_to(self, moment: Moment) -> None:
        if moment is not self.moment:
            self.moment = moment
            self.advance(moment.mark.time)

    def collection(self, namespace: Namespace) -> Collection | None:
        layout = self.moment.layout
        collection = layout.by_name.get(namespace)
        return layout.entries.get(namespace) if collection and collection.is_view else collection

    def note_rollback(self) -> None:
        """Note that the log was cut back after the moment. Versions taken from it stay valid."""
        self.position = min(self.position, self.log.end)

    def close(self) -> None:
        """Do nothing when one reader is done: the view lasts until `discard`."""

    def discard(self) -> None:
        super().close()

    def _remember_name(self, namespace: Namespace) -> None:
        """Not needed: the layout already has each collection's name."""

    def _note_earlier_rebinding(self, change: Change) -> None:
        """Not needed: the layout already has each collection's name."""
