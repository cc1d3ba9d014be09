"""The error for an invalid document, with its details cut down if they would not fit a reply."""

from typing import Any

from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.codec.lossless import MAX_DEPTH
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_LARGEST_DETAILS = 12 * 1024 * 1024
_REPLY_DEPTH = 4  # the reply, its writeErrors, one error, and its errInfo
_VERBOSE_FIELDS = ("specifiedAs", "consideredValue", "consideredValues", "duplicatedValue")


def validation_failure(document: Document, details: Document) -> MongoError:
    info = {"failingDocumentId": document["_id"]}
    if "code" in details:
        info["note"] = "failed to generate document validation error"
    encoded = codec.encode(details)
    if len(encoded) > _LARGEST_DETAILS:
        info["truncated"], details = True, _without_values(details)
    info["details"] = details
    if codec.exceeds_depth(encoded, details, MAX_DEPTH - _REPLY_DEPTH):
        info = {"reason": "generated error was too deeply nested", "truncated": True}
    return MongoError(codes.DocumentValidationFailure, "Document failed validation", errInfo=info)


def _without_values(part: Any) -> Any:
    if type(part) is list:
        return list(map(_without_values, part))
    if type(part) is not dict:
        return part
    return {name: _without_values(v) for name, v in part.items() if name not in _VERBOSE_FIELDS}
