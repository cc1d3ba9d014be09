"""Error labels, which tell a driver what it may try again."""

from mongoemu.node.operation import Operation
from mongoemu_storage.values import codes

NOT_PRIMARY = frozenset(
    {
        codes.NotWritablePrimary,
        codes.NotPrimaryNoSecondaryOk,
        codes.NotPrimaryOrSecondary,
        codes.PrimarySteppedDown,
        codes.InterruptedDueToReplStateChange,
    }
)
SHUTDOWN = frozenset({codes.ShutdownInProgress, codes.InterruptedAtShutdown})
_RETRIABLE = frozenset(
    {
        *NOT_PRIMARY,
        *SHUTDOWN,
        codes.HostUnreachable,
        codes.HostNotFound,
        codes.NetworkTimeout,
        codes.SocketException,
        codes.ConnectionError,
        codes.ExceededTimeLimit,
        codes.ReadConcernMajorityNotAvailableYet,
    }
)
_STALE_ROUTING = frozenset({63, 150, 249, 13388})
_TRANSIENT = frozenset(
    {
        *_STALE_ROUTING,
        codes.WriteConflict,
        codes.LockTimeout,
        codes.PreparedTransactionInProgress,
        codes.SnapshotTooOld,
        codes.SnapshotUnavailable,
    }
)
_RESUMABLE = frozenset(
    {*_RETRIABLE, *_STALE_ROUTING, codes.RetryChangeStream, codes.FailedToSatisfyReadPreference}
)
_NON_RESUMABLE = frozenset({codes.ChangeStreamFatalError, codes.ChangeStreamHistoryLost})


def is_transient(code: int) -> bool:
    """Whether the error, met in a transaction's statement, asks for the whole to be run again."""
    return code in _TRANSIENT or code in _RETRIABLE or code == codes.NoSuchTransaction


def error_labels(operation: Operation, code: int | None) -> list[str]:
    """`code` is the command's error, or None if it has only a write concern error."""
    if operation.error_labels is not None:
        return operation.error_labels
    body = operation.body
    concern_code = (operation.write_concern_error or {}).get("code")
    in_transaction = "autocommit" in body
    ending = "commitTransaction" in body or "abortTransaction" in body
    retryable = "txnNumber" in body and (ending or not in_transaction)
    labels = []
    if in_transaction and code is not None and _repeats_transaction(code, ending, concern_code):
        labels.append("TransientTransactionError")
    elif retryable and (code in _RETRIABLE or concern_code in _RETRIABLE):
        labels.append("RetryableWriteError")
    if code in _NON_RESUMABLE:
        labels.append("NonResumableChangeStreamError")
    elif code in _RESUMABLE and (operation.is_change_stream or _opens_change_stream(operation)):
        labels.append("ResumableChangeStreamError")
    return labels


def _repeats_transaction(code: int, ending: bool, concern_code: int | None) -> bool:
    if not ending:
        return is_transient(code)
    return code in _TRANSIENT or (code == codes.NoSuchTransaction and concern_code is None)


def _opens_change_stream(operation: Operation) -> bool:
    stages = operation.body.get("pipeline")
    first = stages[0] if type(stages) is list and stages else None
    return "aggregate" in operation.body and type(first) is dict and "$changeStream" in first
