"""Error labels, which tell a driver what it may try again."""

from mongoemu.node.operation import Operation
from mongoemu_storage.values import codes
from mongoemu_storage.values.error_categories import (
    NON_RESUMABLE,
    RESUMABLE,
    RETRIABLE,
    TRANSIENT,
    is_transient,
)


def error_labels(operation: Operation, code: int | None) -> list[str]:
    """The reply's `errorLabels`. `code` is None if there is only a write concern error."""
    body, response = operation.body, operation.response
    if response.error_labels is not None:
        return response.error_labels
    concern_code = (response.write_concern_error or {}).get("code")
    in_transaction = "autocommit" in body
    ending = "commitTransaction" in body or "abortTransaction" in body
    retryable = "txnNumber" in body and (ending or not in_transaction)
    labels = []
    if in_transaction and code is not None and _repeats_transaction(code, ending, concern_code):
        labels.append("TransientTransactionError")
    elif retryable and (code in RETRIABLE or concern_code in RETRIABLE):
        labels.append("RetryableWriteError")
    if code in NON_RESUMABLE:
        labels.append("NonResumableChangeStreamError")
    elif code in RESUMABLE and (response.is_of_change_stream or operation.opens_change_stream):
        labels.append("ResumableChangeStreamError")
    return labels


def _repeats_transaction(code: int, ending: bool, concern_code: int | None) -> bool:
    if not ending:
        return is_transient(code)
    return code in TRANSIENT or (code == codes.NoSuchTransaction and concern_code is None)
