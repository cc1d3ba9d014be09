"""What the streams of one server share, so that a write costs little however many are open."""

from collections.abc import Callable

from mongoemu.changes.events import Event, Formatter
from mongoemu.changes.options import DEPLOYMENT, Format, Options
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.log.entries import Change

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

    def __init__(self, form: Format, catalog: Catalog) -> None:
        self.formatter = Formatter(form, catalog)
        self.streams = 0
        self._log = catalog.log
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
        self._position = 0

    def join(self, options: Options) -> tuple[Channel, EventSource]:
        if not self._channels:
            self._position = self.log.durable_end
            self.log.waiters.add(self._announce)
        if options.scope not in self._channels:
            self._channels[options.scope] = Channel(self._position)
        if options.format not in self._sources:
            self._sources[options.format] = EventSource(options.format, self.catalog)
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
        self._position = self.log.durable_end
        for channel in self._channels.values():
            channel.quiet_from = min(channel.quiet_from, self._position)

    def _announce(self) -> None:
        log = self.log
        changes = log.between(max(self._position, log.start), log.durable_end)
        self._position = log.durable_end
        for namespace in {name for change in changes for name in change.namespaces}:
            for scope in (namespace, (namespace.db, ""), DEPLOYMENT):
                if (channel := self._channels.get(scope)) is not None:
                    channel.quiet_from = self._position
                    while channel.sleepers:
                        channel.sleepers.pop()()
