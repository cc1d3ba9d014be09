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
    if operation.response.error_labels is not None:
        return operation.response.error_labels
    body = operation.body
    concern_code = (operation.response.write_concern_error or {}).get("code")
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
    elif code in RESUMABLE and (operation.is_change_stream or _opens_change_stream(operation)):
        labels.append("ResumableChangeStreamError")
    return labels


def _repeats_transaction(code: int, ending: bool, concern_code: int | None) -> bool:
    if not ending:
        return is_transient(code)
    return code in TRANSIENT or (code == codes.NoSuchTransaction and concern_code is None)


def _opens_change_stream(operation: Operation) -> bool:
    stages = operation.body.get("pipeline")
    first = stages[0] if type(stages) is list and stages else None
    return "aggregate" in operation.body and type(first) is dict and "$changeStream" in first
