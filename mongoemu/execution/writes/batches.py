"""What the write commands share: a batch of statements, each retried and failing alone."""

from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache, partial

from mongoemu.node.command import Pieces, Reply
from mongoemu.node.operation import Operation
from mongoemu.query import fields
from mongoemu.query.fields import BOOL, Kind
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec import encode_fields
from mongoemu_storage.values.error_categories import NOT_PRIMARY, SHUTDOWN, is_transient
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

MAX_BATCH_SIZE = 100_000

BATCH_FIELDS: dict[str, Kind] = {
    "ordered": BOOL,
    "bypassDocumentValidation": fields.flag,
    "bypassEmptyTsReplacement": fields.optional_bool,
    "collectionUUID": fields.uuid,
    "stmtId": fields.INT,
    "stmtIds": fields.array_of(fields.INT),
}

# These say nothing about one statement, so they fail the whole command.
_INTERRUPTIONS = frozenset(
    {
        *NOT_PRIMARY,
        *SHUTDOWN,
        codes.MaxTimeMSExpired,
        codes.Interrupted,
        codes.TransactionExceededLifetimeLimitSeconds,
    }
)
_WRITTEN = {"n": 1, "nModified": 1}  # the result to replay if the first attempt was another command
_FULL_MESSAGE_BYTES = 1024 * 1024  # past this much, errors lose their text so that the reply fits


statements_of = partial(fields.array_of, numbered=False)


class Batch:
    """The statements of one write command. A retryable write keeps their results for a retry."""

    stopped = False
    _message_bytes = 0

    def __init__(self, operation: Operation, size: int) -> None:
        if not 1 <= size <= MAX_BATCH_SIZE:
            message = (
                f"Write batch sizes must be between 1 and {MAX_BATCH_SIZE}. Got {size} operations."
            )
            raise MongoError(codes.InvalidLength, message)
        self.operation, arguments = operation, operation.arguments
        is_numbered = "stmtId" in arguments or "stmtIds" in arguments
        self.ids = _given_ids(arguments, size) if is_numbered else range(size)
        self.results: dict[int, Document] = {}  # by index
        self.errors: list[Document] = []
        self.retried: list[int] = []

    async def run(self, index: int, statement: Callable[[int], Awaitable[Document]]) -> None:
        """Run one statement, unless an earlier attempt did."""
        retry = self.operation.retry
        if retry is not None and self.ids[index] in retry.results:
            self.results[index] = _WRITTEN | retry.results[self.ids[index]]
            self.retried.append(self.ids[index])
            return
        try:
            result = await statement(index)
        except MongoError as error:
            self._fail(index, error)
        else:
            self.results[index] = result
            if retry is not None and _has_written(result):
                remember(self.operation, (self.ids[index],), result)

    async def run_all(self, statement: Callable[[int], Awaitable[Document]]) -> None:
        for index in range(len(self.ids)):
            if index:
                await self.operation.checkpoint()
            await self.run(index, statement)
            if self.stopped:
                break

    def succeed(self, start: int, stop: int, result: Document) -> None:
        """Record writes. Do not yield between them and this, so that both are synced together."""
        self.results.update(dict.fromkeys(range(start, stop), result))
        if self.operation.retry is not None:
            remember(self.operation, self.ids[start:stop], result)

    def reply(
        self, count: int, modified: int | None = None, upserted: Sequence[Document] = ()
    ) -> Reply:
        """Only an `update` gives `modified` and `upserted`."""
        if self.operation.response.unacknowledged:
            return _counts(0, modified and 0)
        if not (self.errors or self.retried or upserted):
            return _counts(count, modified)
        lists = {"writeErrors": self.errors, "retriedStmtIds": self.retried, "upserted": upserted}
        reply = {"n": count, **{name: items for name, items in lists.items() if items}}
        return reply if modified is None else {**reply, "nModified": modified}

    def _fail(self, index: int, error: MongoError) -> None:
        operation = self.operation
        in_transaction = operation.transaction is not None
        if error.code in _INTERRUPTIONS or (in_transaction and is_transient(error.code)):
            raise error
        error = operation.profile.reword(error, operation.command.name, operation.namespace)
        entry = {"index": index, "code": error.code, "errmsg": ""}
        if self._message_bytes < _FULL_MESSAGE_BYTES or len(self.errors) < 2:
            self._message_bytes += len(error.message)
            entry |= {"errmsg": error.message, **error.details}
        self.errors.append(entry)
        self.stopped = in_transaction or operation.arguments.get("ordered", True)
        if in_transaction and operation.session is not None:
            operation.session.abort()


def _given_ids(arguments: Document, size: int) -> Sequence[int]:
    first = arguments.get("stmtId", 0)
    ids: Sequence[int] = arguments.get("stmtIds", range(first, first + size))
    if len(ids) != size:
        message = "Number of statement ids must match the number of batch entries"
        raise MongoError(codes.InvalidLength, message)
    return ids


@lru_cache(64)
def _counts(count: int, modified: int | None) -> Pieces:
    return [
        encode_fields({"n": count} if modified is None else {"n": count, "nModified": modified})
    ]


def _has_written(result: Document) -> bool:
    """Like mongod, a retry runs a statement again if it changed nothing."""
    return bool(result.get("nModified", result["n"]) or "upserted" in result)


def remember(operation: Operation, statement_ids: Sequence[int], result: Document) -> None:
    retry, session = operation.retry, operation.session
    assert retry is not None and session is not None
    for statement_id in statement_ids:
        retry.results[statement_id] = result
    operation.node.retries.save(session.key, retry)
