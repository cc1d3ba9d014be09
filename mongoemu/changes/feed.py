"""What the streams of one server share, so that a write costs little however many are open."""

from collections.abc import Callable

from mongoemu.changes.events import Event, Formatter
from mongoemu.changes.options import DEPLOYMENT, Format, Options
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.log.entries import Change
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.tables import Table

_SHARED_BYTES = 4 * 1024 * 1024


class Channel:
    """The streams that watch one scope."""

    __slots__ = ("quiet_from", "sleepers", "streams")

    def __init__(self, quiet_from: int) -> None:
        self.quiet_from = quiet_from  # no change from this position on has touched the scope
        self.sleepers: set[Callable[[], object]] = set()  # called when a change touches the scope
        self.streams = 0


class EventSource:
    """Makes events of one format, and shares the latest among the streams that read them."""

    def __init__(self, form: Format, feed: "Feed") -> None:
        self.formatter = Formatter(form, feed.catalog, feed.table)
        self.streams = 0
        self._log = feed.log
        self._looks_up = form.full_document == "updateLookup"
        self._made: dict[Change, Event] = {}
        self._made_at = 0
        self._bytes = 0

    def events(self, changes: list[Change]) -> list[Event]:
        return list(map(self.formatter.event if self.streams == 1 else self._shared, changes))

    def _shared(self, change: Change) -> Event:
        if self._bytes > _SHARED_BYTES or (self._looks_up and self._made_at != self._log.end):
            self._made.clear()
            self._made_at, self._bytes = self._log.end, 0
        event = self._made.get(change)
        if event is None:
            event = self._made[change] = self.formatter.event(change)
            self._bytes += len(event.raw) + change.size()
        return event


class Feed:
    """Wakes the streams that a change concerns. It listens to the log only while one is open."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.log = catalog.log
        self._channels: dict[tuple[str, str], Channel] = {}
        self._sources: dict[Format, EventSource] = {}
        self.end = 0  # streams read up to here

    @property
    def time(self) -> int:
        """A new stream starts after this."""
        return self.log.time

    def reachable_end(self) -> int:
        return self.log.durable_end

    def table(self, namespace: Namespace) -> Table | None:
        """Where `updateLookup` looks."""
        return self.catalog.get(namespace)

    def join(self, options: Options) -> tuple[Channel, EventSource]:
        if not self._channels:
            self.end = self.reachable_end()
            self.log.waiters.add(self._announce)
        if options.scope not in self._channels:
            self._channels[options.scope] = Channel(self.end)
        if options.format not in self._sources:
            self._sources[options.format] = EventSource(options.format, self)
        channel, source = self._channels[options.scope], self._sources[options.format]
        channel.streams += 1
        source.streams += 1
        return channel, source

    def leave(self, options: Options) -> None:
        channel, source = self._channels[options.scope], self._sources[options.format]
        channel.streams -= 1
        source.streams -= 1
        if not channel.streams:
            del self._channels[options.scope]
        if not source.streams:
            del self._sources[options.format]
        if not self._channels:
            self.log.waiters.discard(self._announce)

    def skip_to_end(self) -> None:
        """Go on from the log's new end, after a rollback has rewound it."""
        self.end = self.reachable_end()
        for channel in self._channels.values():
            channel.quiet_from = min(channel.quiet_from, self.end)

    def _announce(self) -> None:
        log = self.log
        start, self.end = self.end, self.reachable_end()
        changes = log.between(max(start, log.start), max(self.end, log.start))
        touched: set[tuple[str, str]] = {name for change in changes for name in change.namespaces}
        if start < min(log.start, self.end):  # forgotten before they could be shown
            touched.update(self._channels)
        for namespace in touched:
            for scope in (namespace, (namespace[0], ""), DEPLOYMENT):
                if (channel := self._channels.get(scope)) is not None:
                    channel.quiet_from = self.end
                    while channel.sleepers:
                        channel.sleepers.pop()()
