"""The `find` command."""

from typing import Any

from mongoemu.commands.table import command
from mongoemu.execution.names import check_uuid
from mongoemu.execution.reads.finding import find_reply
from mongoemu.execution.reads.reading import raw_bytes, records_by_key
from mongoemu.node import arguments
from mongoemu.node.command import ALL_LEVELS, Reply
from mongoemu.node.cursors import only_reply
from mongoemu.node.operation import Operation
from mongoemu.query.fields import (
    BOOL,
    NON_NEGATIVE,
    OBJECT,
    optional_bool,
    passing,
    sees_null,
    uuid,
)
from mongoemu_storage.values.errors import (
    MongoError,
    bad_value,
    failed_to_parse,
    type_mismatch,
    unsupported,
)
from mongoemu_storage.values.types import NUMBER_TYPES, Document

_NOTHING_BUT_A_FILTER = frozenset(
    ("find", "filter", "limit", "singleBatch", "batchSize", *arguments.GENERIC_ARGUMENTS)
) - {"readConcern"}
_FLAGS = ("singleBatch", "allowDiskUse", "returnKey", "showRecordId", "tailable", "awaitData")
_FLAGS_WITHOUT_EFFECT = ("allowPartialResults", "readOnce")


@sees_null
@passing(dict)
def _document(value: Any, path: str) -> Any:
    if type(value) is not dict:
        name = path.rpartition(".")[2]
        raise type_mismatch(f"Expected field {name}to be of type object")
    return value


@sees_null
def _oplog_replay(value: Any, path: str) -> Any:
    return value if type(value) is bool or type(value) in NUMBER_TYPES else _document(None, path)


def _refuse_resuming(options: Document) -> MongoError:
    """Refuse `$_requestResumeToken`, which only a replica set's initial sync uses."""
    enabled = "if 'requestResumeToken' is enabled"
    if not options.get("$_requestResumeToken"):
        return bad_value("'requestResumeToken' must be true if 'resumeAfter' is specified")
    if options.get("hint") != {"$natural": 1}:
        return bad_value(f"hint must be {{$natural:1}} {enabled}")
    if options.get("sort", {}) not in ({}, {"$natural": 1}):
        return bad_value(f"sort must be unset or {{$natural:1}} {enabled}")
    return unsupported("$_requestResumeToken")


@command(
    "find",
    {
        **dict.fromkeys(("filter", "projection", "sort", "min", "max", "collation"), _document),
        **dict.fromkeys(("skip", "limit", "batchSize"), NON_NEGATIVE),
        **dict.fromkeys((*_FLAGS, *_FLAGS_WITHOUT_EFFECT, "noCursorTimeout"), optional_bool),
        "oplogReplay": _oplog_replay,
        "hint": arguments.hint,
        "let": OBJECT,
        "$_requestResumeToken": BOOL,
        "$_resumeAfter": OBJECT,
        "collectionUUID": uuid,
        "maxTimeMS": arguments.typed_max_time,
    },
    path="FindCommandRequest",
    on_collection=True,
    read_concerns=ALL_LEVELS,
    in_transaction=True,
    stable=True,
)
async def find(operation: Operation) -> Reply:
    options, table = operation.arguments, operation.table(operation.namespace)
    if (
        table is not None
        and _NOTHING_BUT_A_FILTER.issuperset(options)
        and options.get("batchSize", 2) > 1  # mongod may leave its cursor open after a full batch
    ):
        records = records_by_key(operation, table, options.get("filter", {}))
        if records is not None:
            return only_reply(operation, raw_bytes(records))
    if "collectionUUID" in options:
        check_uuid(operation)
    if options.get("$_requestResumeToken") or options.get("$_resumeAfter"):
        raise _refuse_resuming(options)
    if options.get("awaitData") and not options.get("tailable"):
        raise failed_to_parse("Cannot set 'awaitData' without also setting 'tailable'")
    if options.get("tailable"):
        from mongoemu.execution.reads.tailing import check_tailable

        check_tailable(operation)
    return await find_reply(operation, table)
