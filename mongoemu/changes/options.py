"""The options of `$changeStream`, checked against the namespace that it is opened on."""

from typing import Any, NamedTuple

from mongoemu.changes.tokens import Token, check_shape, parse_token
from mongoemu.query import fields
from mongoemu.versions import DEFAULT, Profile
from mongoemu_storage.namespaces import INTERNAL_DATABASES, Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, invalid_options, type_mismatch
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, cluster_time, type_name

DEPLOYMENT = Namespace("", "")

_SWITCHES = frozenset(
    {
        "allChangesForCluster",
        "allowToRunOnConfigDB",
        "allowToRunOnSystemNS",
        "matchCollectionUUIDForUpdateLookup",
        "showExpandedEvents",
        "showMigrationEvents",  # one node has none to show
        "showRawUpdateDescription",
        "showSystemEvents",
    }
)
_FIELDS = fields.Fields(
    {
        "resumeAfter": fields.OBJECT,
        "startAfter": fields.OBJECT,
        "startAtOperationTime": fields.TIMESTAMP,
        "fullDocument": fields.one_of("default", "updateLookup", "whenAvailable", "required"),
        "fullDocumentBeforeChange": fields.one_of("off", "whenAvailable", "required"),
        **dict.fromkeys(_SWITCHES, fields.anything),
        # It concerns prepared transactions, which only a sharded cluster has.
        "showCommitTimestamp": fields.Dated(fields.optional_bool, since="8.3"),
    }
)


class Format(NamedTuple):
    """The options that shape an event. Streams with equal formats share their events."""

    token_version: int = 2
    full_document: str = "default"
    before_change: str = "off"
    expanded: bool = False
    raw_updates: bool = False
    lookup_same_uuid: bool = False
    profile: Profile = DEFAULT


class Options(NamedTuple):
    scope: Namespace  # a collection, a database (no name) or DEPLOYMENT
    format: Format
    system_events: bool
    start: Token | None  # None for now
    start_after: bool  # `startAfter`, which unlike `resumeAfter` may follow an invalidate
    strict: bool


def parse_options(
    spec: Any, namespace: Namespace, token_version: int, strict: bool, profile: Profile = DEFAULT
) -> Options:
    """Parse a `$changeStream` stage. With `aggregate: 1`, `namespace` has no collection name."""
    if type(spec) is not dict:
        message = (
            f"$changeStream must take a nested object but found: $changeStream: {render(spec)}"
        )
        raise MongoError(6188500, message)
    given = _FIELDS.in_version(profile.version)(spec, "$changeStream")
    for name, value in given.items():
        if name in _SWITCHES and type(value) is not bool:
            message = f"Field '{name}' should be a boolean value, but found: {type_name(value)}"
            raise type_mismatch(message)
        if name in ("resumeAfter", "startAfter"):
            check_shape(value, strict)
    scope = _scope(given, namespace)
    form = Format(
        token_version,
        given.get("fullDocument", "default"),
        given.get("fullDocumentBeforeChange", "off"),
        given.get("showExpandedEvents", False),
        given.get("showRawUpdateDescription", False),
        given.get("matchCollectionUUIDForUpdateLookup", False),
        profile,
    )
    start = _start(given, scope, token_version, strict)
    system_events = given.get("showSystemEvents", False)
    return Options(scope, form, system_events, start, "startAfter" in given, strict)


def _scope(given: Document, namespace: Namespace) -> Namespace:
    db, name = namespace
    if given.get("allChangesForCluster"):
        if namespace != ("admin", ""):
            raise invalid_options(
                "A $changeStream with 'allChangesForCluster:true' may only be opened on the "
                "'admin' database, and with no collection name; "
                f"found {db}.{name or '$cmd.aggregate'}",
            )
        return DEPLOYMENT
    if db in INTERNAL_DATABASES and not (db == "config" and given.get("allowToRunOnConfigDB")):
        message = f"$changeStream may not be opened on the internal {db} database"
        raise MongoError(codes.InvalidNamespace, message)
    if name.startswith("system.") and not given.get("allowToRunOnSystemNS"):
        message = f"$changeStream may not be opened on the internal {namespace} collection"
        raise MongoError(codes.InvalidNamespace, message)
    return namespace


def _start(given: Document, scope: Namespace, version: int, strict: bool) -> Token | None:
    if "resumeAfter" in given and "startAfter" in given:
        message = "Do not specify both 'resumeAfter' and 'startAfter' in a $changeStream stage"
        raise MongoError(50865, message)
    document = given.get("resumeAfter", given.get("startAfter"))
    time = given.get("startAtOperationTime")
    if document is None:
        return None if time is None else Token(cluster_time(time), version)
    token = parse_token(document, strict)
    if time is not None:
        raise MongoError(
            40674, "Only one type of resume option is allowed, but multiple were found"
        )
    if token.from_invalidate and "resumeAfter" in given:
        raise MongoError(
            codes.InvalidResumeToken,
            "Attempting to resume a change stream using 'resumeAfter' is not allowed from an "
            "invalidate notification",
        )
    may_be_a_mark = token.is_high_water_mark or (token.version == 0 and not strict)
    if scope.name and token.uuid is None and not may_be_a_mark:
        raise MongoError(
            codes.InvalidResumeToken,
            "Attempted to resume a single-collection stream, but the resume token does not "
            "include a UUID",
        )
    return token
