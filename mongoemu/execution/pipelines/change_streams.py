"""`aggregate` with `$changeStream`: a cursor that waits until a write in its scope wakes it."""

from mongoemu.changes.options import parse_options
from mongoemu.changes.pipelines import EventPipeline
from mongoemu.changes.streams import ChangeStream
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.pipelines.aggregation import EXECUTING
from mongoemu.execution.rules import query_context
from mongoemu.node.arguments import unsupported_concern
from mongoemu.node.command import Pieces
from mongoemu.node.cursors import BYTES_AN_ELEMENT, Cursor, ReplyBatch, first_reply
from mongoemu.node.operation import Operation
from mongoemu.query.pipeline import COLLECTIONLESS
from mongoemu.query.stages.change_streams import STREAM_STAGE
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_SIMPLE_COLLATION = {"locale": "simple"}  # a stream does not take its collection's
_INVALIDATED = codec.encode_fields({"invalidated": True})

_UNSTABLE_STREAM_OPTIONS = ("showExpandedEvents", "showRawUpdateDescription", "showSystemEvents")


async def open_change_stream(operation: Operation) -> Pieces:
    arguments, node = operation.arguments, operation.node
    operation.response.is_of_change_stream = True
    name = arguments["aggregate"] if type(arguments["aggregate"]) is str else ""
    watched = Namespace(operation.db, name)
    _check_command(operation, watched)
    first, *rest = arguments["pipeline"]
    if operation.stable_api_only and type(first[STREAM_STAGE]) is dict:
        _check_stable_api(first[STREAM_STAGE])
    version = node.settings.resume_token_version
    options = parse_options(
        first[STREAM_STAGE], watched, version, operation.strict, operation.profile
    )
    namespace = Namespace(operation.db, name or COLLECTIONLESS)
    context = query_context(operation, namespace, arguments.get("collation") or _SIMPLE_COLLATION)
    members = node.members
    feed = members.views.feed_of(members.member_of(operation.client)) if members else node.feed
    stream = ChangeStream(feed, options, EventPipeline(rest, context))
    cursor = _StreamCursor(operation, namespace, stream)
    return await first_reply(cursor, arguments.get("cursor", {}).get("batchSize"))


def _check_command(operation: Operation, watched: Namespace) -> None:
    if operation.transaction is not None:
        raise MongoError(
            codes.OperationNotSupportedInTransaction,
            f"Aggregation stage {STREAM_STAGE} cannot run within a multi-document transaction.",
        ).within("Operation not permitted in transaction")
    concern = operation.arguments.get("readConcern", {})
    if (level := concern.get("level", "majority")) != "majority":
        reason = f"Aggregation stage {STREAM_STAGE} cannot run with a readConcern other than"
        reason += f" 'majority'. Current readConcern: {level}"
        raise unsupported_concern("aggregate", concern, reason)
    kind_of(operation.collection(watched)).check_use("watch", watched)


def _check_stable_api(spec: Document) -> None:
    for name in _UNSTABLE_STREAM_OPTIONS:
        if name in spec:
            message = f"The '{name}' parameter to $changeStream is not supported in API Version 1"
            raise MongoError(codes.APIStrictError, message)


class _StreamCursor(Cursor):
    awaits_data = is_change_stream = True

    def __init__(self, operation: Operation, namespace: Namespace, stream: ChangeStream) -> None:
        super().__init__(operation, namespace)
        self.locked = ()  # it reads the log, and holds up no change to the collection
        self.stream = stream

    async def next_batch(self, operation: Operation, size: float, wait: float) -> ReplyBatch:
        monotonic = operation.node.clock.monotonic
        until = monotonic() + wait
        try:
            while True:
                batch = await self._gather(operation, size)
                left = until - monotonic()
                if batch and self.stream.options.format.full_document == "updateLookup":
                    operation.response.has_looked_up = True
                if batch or self.exhausted or left <= 0:
                    return batch
                await operation.wait_for_call(self.stream.channel.sleepers, left)
        except MongoError as error:
            if operation.killed is not None:
                raise
            raise error.within(
                EXECUTING if operation is self.operation else "Executor error during getMore"
            ) from None

    def extra_fields(self) -> bytes:
        token = b"\x03postBatchResumeToken\0" + self.stream.resume_token()
        return token + _INVALIDATED if self.exhausted else token

    def note_rollback(self, position: int) -> None:
        self.stream.skip_from(position)

    def close(self) -> None:
        self.stream.close()

    async def _gather(self, operation: Operation, size: float) -> ReplyBatch:
        stream = self.stream
        ready = stream.ready
        batch: list[bytes] = []
        room = codec.MAX_DOCUMENT_BYTES
        has_read = False
        while len(batch) < size:
            if ready:
                room -= len(ready[0].raw) + BYTES_AN_ELEMENT
                if room < len(ready[0].token) and batch:
                    break
                batch.append(stream.take())
            elif stream.invalidation is not None:
                self.exhausted = True
                break
            elif has_read and stream.caught_up:
                break
            else:
                if has_read:
                    await operation.checkpoint()
                stream.read(size - len(batch))
                has_read = True
        return ReplyBatch().add(batch)
