"""A change stream: a position in the change log, and the events that it has yet to hand out."""

from collections import deque

from mongoemu.changes.events import Event, FullDocuments, token_of
from mongoemu.changes.feed import Feed
from mongoemu.changes.options import DEPLOYMENT, Options
from mongoemu.changes.pipelines import EventPipeline, non_resumable
from mongoemu.changes.screening import compile_screen, screened_fields
from mongoemu.changes.splitting import LARGEST_WHOLE_EVENT, split
from mongoemu.changes.tokens import BINARY, Token
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.stages.change_streams import SPLIT_STAGE
from mongoemu_storage.log.entries import SEARCH_INDEXES, Change
from mongoemu_storage.namespaces import INTERNAL_DATABASES, Namespace
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render

_SCAN_STEP = 256  # changes that one call of `read` looks at
_STEP_BYTES = 1024 * 1024
_LOST = -1  # a position before the start of any log
_LARGEST_EVENT = codec.MAX_DOCUMENT_BYTES + 16 * 1024
_ALWAYS_SHOWN = frozenset({"drop", "rename", "dropDatabase"})
_SHOWN_SYSTEM_NAMES = ("system.js", "system.buckets.", "system.resharding.")


class ChangeStream:
    """Close a stream after use: until then, the log keeps the changes that it has not read."""

    def __init__(self, feed: Feed, options: Options, pipeline: EventPipeline) -> None:
        self.log = log = feed.log
        self.options = options
        self.pipeline = pipeline
        self.ready: deque[Event] = deque()
        self.invalidation: Event | None = None  # once set, the stream ends after `ready`
        self._feed = feed
        self._catalog = feed.catalog
        self._screen = compile_screen(pipeline, known := screened_fields(options.format))
        self._screen_suffices = pipeline.only_matches(known)
        start = options.start or Token(feed.time + 1, options.format.token_version)
        if start.fragment is not None and not pipeline.splits:
            raise non_resumable(
                "To resume from a split event, the $changeStream pipeline must include a "
                f"{SPLIT_STAGE} stage"
            )
        self._start: Token | None = start  # None once the log has reached the starting point
        self._position = log.position_of(start.time)
        self._resumed: Token | None = None  # the client's last event, until it is met again
        self._token = codec.encode(start.to_document())  # of the last event handed out
        self._token_time = start.time
        self._scanned_time = 0
        self.channel, self._events = feed.join(options)
        log.readers.add(self)

    def close(self) -> None:
        if self in self.log.readers:
            self.log.readers.remove(self)
            self._feed.leave(self.options)

    def keep_from(self, wanted: int) -> int:
        self._settle()
        return self._position if self._position >= self.log.start else wanted

    def skip_from(self, position: int) -> None:
        """Skip the changes from `position` on, which a rollback has undone or made."""
        log = self.log
        self._feed.skip_to_end()
        if self._position >= position:
            if self._position > position:
                self.ready.clear()
                self.invalidation = None
            self._position, self._resumed = log.end, None
            if self._start is not None and self._start.time <= log.undone_time + 1:
                self._start = None
            self._token_time, self._scanned_time = 0, log.time

    @property
    def caught_up(self) -> bool:
        """Whether the stream has read the whole log."""
        return self._position >= self._feed.end

    def take(self) -> bytes:
        event = self.ready.popleft()
        self._token = event.token
        return event.raw

    def resume_token(self) -> bytes:
        """The BSON of a token that stands after all events taken, and before all others."""
        if self.ready:
            return self._token
        if self.invalidation is not None:
            return self.invalidation.token
        if self._scanned_time > self._token_time:
            self._token_time = self._scanned_time
            mark = Token(self._scanned_time, self.options.format.token_version)
            self._token = codec.encode(mark.to_document())
        return self._token

    def read(self, count: float) -> None:
        """Read on in the log, and add the events of at most `count` changes to `ready`."""
        self._settle()
        if self._position < self.log.start:
            raise _history_lost()
        changes, ending = self._scan(count)
        full = FullDocuments(self._catalog)
        if self._screen is not None:
            changes = self._screen(changes, full)
        events = self._events.events(changes)
        self._offer(self.pipeline.apply(events, changes, full, self._screen_suffices), changes)
        if ending is not None:  # the stream ends even if the pipeline hides the event
            self.invalidation = self._events.formatter.invalidate(ending)
            self._offer(self.pipeline.apply([self.invalidation], [ending], full, False), [ending])

    def _scan(self, count: float) -> tuple[list[Change], Change | None]:
        """The next changes in the stream's scope, and the one that invalidates it, if any."""
        end = min(self._position + _SCAN_STEP, self._feed.end)
        shown = []
        size = 0
        for change in self.log.between(self._position, end):
            self._position += 1
            self._scanned_time = change.time
            if self._shows(change):
                shown.append(change)
                size += change.document_bytes
            if not change.record_id and self._is_invalidated_by(change):
                return shown, change
            if len(shown) >= count or size > _STEP_BYTES:
                break
        return shown, None

    def _settle(self) -> None:
        """Find the starting point, and skip to the log's end if nothing in scope has changed."""
        if self._start is not None:
            self._seek(self._start)
        end = self._feed.end
        if self.channel.quiet_from <= self._position < end:
            self._position = end
            if end > self.log.start:
                self._scanned_time = self.log.between(end - 1, end)[0].time

    def _seek(self, start: Token) -> None:
        log = self.log
        if log.floor and start.time <= log.floor:
            self._position = _LOST
            return
        self._position = log.position_of(start.time, start.position)
        if self._position < self._feed.end:
            self._start = None
            if not start.is_high_water_mark:
                self._resume(start)

    def _resume(self, token: Token) -> None:
        """Start at the token's own change, so that its event can be checked against the token."""
        change = self._find(token)
        if change is None:
            # In version 0, a high-water mark looks like the token of a dropDatabase.
            is_mark = token.version == 0 and token.uuid is None and not self.options.strict
            is_undone = token.time <= self.log.undone_time
            self._resumed = None if is_mark or is_undone else token
            return
        # Before version 1, an invalidate has the token of the event that caused it.
        may_be_invalidate = (
            token.version < 1 and self.options.start_after and not self.options.strict
        )
        if ((token.from_invalidate or may_be_invalidate) and self._is_invalidated_by(change)) or (
            token.version == 0 and token.uuid is None and not self._shows(change)
        ):
            self._position += 1
        else:
            self._resumed = token

    def _find(self, token: Token) -> Change | None:
        """The change that the token names. A 3.6 token needs a search of the whole commit."""
        log = self.log
        end = log.position_of(token.time + 1) if token.version == BINARY else self._position + 1
        for offset, change in enumerate(log.between(self._position, end)):
            if _names(token._replace(from_invalidate=False), change):
                self._position += offset
                return change
        return None

    def _shows(self, change: Change) -> bool:
        if change.record_id:
            namespace, _, options, _ = change.source
            if options and change.source.time_series:  # streams leave out writes to buckets
                return False
            return namespace == self.options.scope or self._covers(namespace)
        if change.kind == SEARCH_INDEXES:
            return False
        if change.kind == "dropDatabase" and self.options.scope.name:
            return False
        if change.kind == "startIndexBuild" and not self.options.system_events:
            return False
        is_view = "viewOn" in change.source.options
        if is_view and self.options.scope.name:
            return False
        shown = self.options.format.expanded or (change.kind in _ALWAYS_SHOWN and not is_view)
        return shown and any(map(self._covers, change.namespaces))

    def _covers(self, namespace: Namespace) -> bool:
        scope = self.options.scope
        if scope.name:
            return namespace == scope
        db, name = namespace
        if db in INTERNAL_DATABASES if scope is DEPLOYMENT else db != scope.db:
            return False
        if name.startswith("system."):
            return self.options.system_events and name.startswith(_SHOWN_SYSTEM_NAMES)
        return True

    def _is_invalidated_by(self, change: Change) -> bool:
        if change.kind not in _ALWAYS_SHOWN or "viewOn" in change.source.options:
            return False
        return self.options.scope in change.namespaces

    def _offer(self, events: list[Event | None], changes: list[Change]) -> None:
        for event, change in zip(events, changes):
            if event is None:
                continue
            self._token_time = change.time
            parts = [event] if len(event.raw) <= LARGEST_WHOLE_EVENT else self._oversized(event)
            if self._resumed is not None:
                parts = self._after_resumed(self._resumed, parts, change)
                self._resumed = None
            self.ready += parts

    def _oversized(self, event: Event) -> list[Event]:
        if self.pipeline.splits:
            return split(event)
        size = len(event.raw)
        if size <= _LARGEST_EVENT:
            return [event]
        name, value = next(iter(event.document.items()))
        raise MongoError(
            codes.BSONObjectTooLarge,
            f"BSONObj size: {size} (0x{size:X}) is invalid. Size must be between 0 and "
            f"{_LARGEST_EVENT}(16MB) First element: {name}: {render(value)}",
        )

    def _after_resumed(self, token: Token, events: list[Event], change: Change) -> list[Event]:
        """Check that the first event is the token's, and return its fragments still unseen."""
        if self.invalidation is not None or not _names(token, change):
            found = render_value(codec.decode(events[0].token))
            raise non_resumable(f"cannot resume stream; the resume token was not found. {found}")
        if token.fragment is None:
            return []
        if "splitEvent" not in events[0].document:
            raise non_resumable(
                "Attempted to resume from a split event fragment, but the event in the resumed "
                "stream was not large enough to be split"
            )
        if token.fragment >= len(events):
            raise non_resumable(
                "Attempted to resume from a split event, but the resumed stream produced a "
                "different split. Ensure that the pipeline used to resume is the same as the "
                "original"
            )
        return events[token.fragment + 1 :]


def _names(token: Token, change: Change) -> bool:
    """Whether the token is that of the change's event. Keys compare by value, not by type."""
    own = token_of(change, token.version)
    return bool(own.to_document()["_data"] == token._replace(fragment=None).to_document()["_data"])


def _history_lost() -> MongoError:
    return MongoError(
        codes.ChangeStreamHistoryLost,
        "Resume of change stream was not possible, as the resume point may no longer be in the "
        "oplog.",
    )
