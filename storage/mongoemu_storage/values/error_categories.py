"""MongoDB's categories of error codes, which decide what may be tried again."""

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
RETRIABLE = frozenset(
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
TRANSIENT = frozenset(
    {
        *_STALE_ROUTING,
        codes.WriteConflict,
        codes.LockTimeout,
        codes.PreparedTransactionInProgress,
        codes.SnapshotTooOld,
        codes.SnapshotUnavailable,
    }
)
RESUMABLE = frozenset(
    {*RETRIABLE, *_STALE_ROUTING, codes.RetryChangeStream, codes.FailedToSatisfyReadPreference}
)
NON_RESUMABLE = frozenset({codes.ChangeStreamFatalError, codes.ChangeStreamHistoryLost})


def is_transient(code: int) -> bool:
    """Whether the error, met in a transaction's statement, asks for the whole to be run again."""
    return code in TRANSIENT or code in RETRIABLE or code == codes.NoSuchTransaction
