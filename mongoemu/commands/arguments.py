"""The arguments that any command may carry, and those that several share."""

from typing import Any

from bson import Binary

from mongoemu.query import fields
from mongoemu.query.fields import BOOL, OBJECT, STRING, Fields, Kind, anything
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.order import compare
from mongoemu_storage.values import INT32_MAX, NUMBER_TYPES, Document

_SESSION_ID = Fields({"id": fields.uuid, "uid": fields.BINARY}, required=["id"])


def session_id(value: Any, _: str = "") -> Any:
    if type(value) is dict and len(value) == 1:
        identifier = value.get("id")
        if type(identifier) is Binary and identifier.subtype == 4 and len(identifier) == 16:
            return value
    return _SESSION_ID(value, "request.lsid")


def max_time(value: Any, _: str) -> int:
    if type(value) not in NUMBER_TYPES:
        raise MongoError(codes.BadValue, "maxTimeMS must be a number")
    millis = fields.truncate(value)
    if not 0 <= millis <= INT32_MAX:
        message = f"{millis} value for maxTimeMS is out of range [0, {INT32_MAX}]"
        raise MongoError(codes.BadValue, message)
    if compare(value, millis):
        raise MongoError(codes.BadValue, "maxTimeMS has non-integral value")
    return millis


def typed_max_time(value: Any, path: str) -> int:
    """For the commands that declare `maxTimeMS` among their own fields."""
    return max_time(fields.NUMBER(value, path), path)


def hint(value: Any, _: str) -> str | Document | None:
    if type(value) is not str and type(value) is not dict:
        raise MongoError(codes.FailedToParse, "Hint must be a string or an object")
    return None if value == {} else value


def _of_request(kind: Kind, name: str) -> Kind:
    path = f"request.{name}"
    return lambda value, _: kind(value, path)


GENERIC_ARGUMENTS: dict[str, Kind] = {
    "$db": anything,
    "$clusterTime": anything,
    "$readPreference": OBJECT,
    "$queryOptions": OBJECT,
    "$client": OBJECT,
    "lsid": session_id,
    "txnNumber": _of_request(fields.LONG, "txnNumber"),
    "autocommit": _of_request(BOOL, "autocommit"),
    "startTransaction": _of_request(BOOL, "startTransaction"),
    "maxTimeMS": max_time,
    "readConcern": OBJECT,
    "writeConcern": OBJECT,
    "comment": anything,
    "apiVersion": STRING,
    "apiStrict": BOOL,
    "apiDeprecationErrors": BOOL,
}


def own_arguments(arguments: Document) -> Document:
    """Those that follow the command's name, without the generic ones."""
    _, *others = arguments
    return {name: arguments[name] for name in others if name not in GENERIC_ARGUMENTS}
