"""The arguments that any command may carry, and those that several share."""

from typing import Any

from bson import Binary, Int64, Timestamp

from mongoemu.query import fields
from mongoemu.query.fields import BOOL, OBJECT, STRING, Dated, Fields, Kind, anything, sees_null
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import (
    MongoError,
    bad_value,
    failed_to_parse,
    invalid_options,
    type_mismatch,
)
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT32_MAX, NUMBER_TYPES, Document, clamped_long, type_name

UNSIGNED: Document = {"hash": bytes(20), "keyId": Int64(0)}  # the signature of our cluster times
_LEAST_STALENESS = 90
_READ_PREFERENCE = Fields(
    {
        "mode": fields.one_of(
            "primary", "primaryPreferred", "secondary", "secondaryPreferred", "nearest"
        ),
        "tags": fields.ARRAY,
        "maxStalenessSeconds": fields.whole,
    },
    required=["mode"],
    allow_unknown=True,
)
SESSION_ID = Fields({"id": fields.uuid, "uid": fields.BINARY}, required=["id"])
_USERS = fields.array_of(Fields({"user": STRING, "db": STRING}, ["db", "user"]), numbered=False)
CURSOR_OPTIONS = Fields({"batchSize": fields.NON_NEGATIVE})


def session_id(value: Any, _: str = "") -> Any:
    if type(value) is dict and len(value) == 1:
        identifier = value.get("id")
        if type(identifier) is Binary and identifier.subtype == 4 and len(identifier) == 16:
            return value
    return SESSION_ID(value, "request.lsid")


@sees_null
def max_time(value: Any, _: str) -> int:
    if type(value) not in NUMBER_TYPES:
        raise bad_value("maxTimeMS must be a number")
    millis = clamped_long(value)
    if not 0 <= millis <= INT32_MAX:
        raise bad_value(f"{millis} value for maxTimeMS is out of range [0, {INT32_MAX}]")
    if type(value) is float and value != millis:
        raise bad_value("maxTimeMS has non-integral value")
    return millis


def max_time_of(kind: Kind) -> Kind:
    """For the commands that declare `maxTimeMS` among their own fields."""

    def check(value: Any, path: str) -> Any:
        if value is not None:
            kind(value, path)
        return max_time(value, path)

    return sees_null(check)


def _max_time_long(value: Any, path: str) -> int:
    from mongoemu.query.filters.operands import parse_long

    return parse_long("maxTimeMS", fields.NUMBER(value, path))


def dated_max_time(older: Kind) -> Kind:
    """The validator for `maxTimeMS`: the same for all commands since 8.3, `older` before."""
    return Dated(fields.bounded(0, INT32_MAX, _max_time_long), since="8.3", otherwise=older)


typed_max_time = dated_max_time(max_time_of(fields.NON_NEGATIVE))


@sees_null
def hint(value: Any, _: str) -> str | Document | None:
    if type(value) is not str and type(value) is not dict:
        raise failed_to_parse("Hint must be a string or an object")
    return None if value == {} else value


@sees_null
def _read_preference(value: Any, _: str) -> Any:
    if type(value) is not dict:
        message = f"$readPreference has incorrect type: expected object but got {type_name(value)}"
        raise type_mismatch(message)
    preference = _READ_PREFERENCE(value, "readPreference")
    staleness = preference.get("maxStalenessSeconds", 0)
    if preference["mode"] == "primary":
        if any(preference.get("tags", ())):
            raise bad_value("Only empty tags are allowed with primary read preference")
        if staleness:
            raise bad_value("maxStalenessSeconds can not be set for the primary mode")
    if 0 < staleness < _LEAST_STALENESS:
        message = f"maxStalenessSeconds value cannot be less than {_LEAST_STALENESS}"
        raise MongoError(codes.MaxStalenessOutOfRange, message)
    return preference


def _signature_hash(value: Any, path: str) -> Any:
    if len(fields.BINARY(value, path)) != len(UNSIGNED["hash"]):
        message = f"Unsupported SHA1Block hash length: {len(value)}"
        raise MongoError(codes.UnsupportedFormat, message)
    return value


_SIGNATURE = Fields(
    {"hash": _signature_hash, "keyId": fields.NUMBER}, ["hash", "keyId"], allow_unknown=True
)
_CLUSTER_TIME = Fields(
    {"clusterTime": fields.TIMESTAMP, "signature": _SIGNATURE}, ["clusterTime"], allow_unknown=True
)


def _cluster_time(value: Any, _: str) -> Any:
    is_ours = type(value) is dict and value.get("signature") == UNSIGNED
    if is_ours and type(value.get("clusterTime")) is Timestamp:
        return value
    return _CLUSTER_TIME(value, "request.$clusterTime")


def _of_request(kind: Kind, name: str) -> Kind:
    """A generic argument, which mongod names `request.NAME` in errors whatever the command."""
    path = f"request.{name}"
    return fields.passing(*getattr(kind, "passing", ()))(lambda value, _: kind(value, path))


def dated_read_concern(of_8_0: Kind) -> Kind:
    older = Dated(of_8_0, since="8.0", otherwise=fields.extracted("object"))
    return Dated(OBJECT, since="8.3", otherwise=older)


_OF_REQUEST = {
    "txnNumber": fields.LONG,
    "autocommit": BOOL,
    "startTransaction": BOOL,
    "apiVersion": STRING,
    "apiStrict": BOOL,
    "apiDeprecationErrors": BOOL,
}
GENERIC_ARGUMENTS: dict[str, Kind] = {
    **{name: _of_request(kind, name) for name, kind in _OF_REQUEST.items()},
    "readConcern": dated_read_concern(_of_request(OBJECT, "readConcern")),
    "$clusterTime": _cluster_time,
    "$db": anything,
    "$readPreference": _read_preference,
    "$queryOptions": OBJECT,
    "$client": OBJECT,
    "lsid": session_id,
    "maxTimeMS": dated_max_time(max_time),
    # Before 8.3, "does not support writeConcern" is reported ahead of a wrong type.
    "writeConcern": Dated(OBJECT, since="8.3", otherwise=anything),
    "comment": anything,
    "rawData": Dated(fields.optional_bool, since="8.2"),
}


def identities(users: Any, path: str) -> list[bytes]:
    """A list of users, each as the `user@db` by which sessions and cursors name their owner."""
    named = _USERS(users, path)
    return [f"{user['user']}@{user['db']}".encode(errors="surrogateescape") for user in named]


def double(value: Any, path: str) -> float:
    return float(str(fields.NUMBER(value, path)))


def exact_long(value: Any, name: str) -> int:
    """A whole number of any numeric type, in a field that mongod parses without its IDL."""
    expected = f'Expected field "{name}" to have'
    if type(value) not in NUMBER_TYPES:
        raise type_mismatch(f"{expected} numeric type, but found {type_name(value)}")
    if compare(value, number := clamped_long(value)):
        found = f"{name}: {render(value)}"
        raise bad_value(
            f"{expected} a value exactly representable as a 64-bit integer, but found {found}"
        )
    return number


def unsupported_concern(
    command: str, concern: Document, reason: str, whose: str = ""
) -> MongoError:
    shown = render({"readConcern": {**concern, "provenance": "clientSupplied"}})
    return invalid_options(reason).within(f"Command {command} does not support {whose}{shown}")


def own_arguments(arguments: Document) -> Document:
    """A command's own arguments: all but its name and the generic ones."""
    _, *others = arguments
    return {name: arguments[name] for name in others if name not in GENERIC_ARGUMENTS}
