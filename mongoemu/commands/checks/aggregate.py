"""Checks the fields of an `aggregate` command, and that its stages are allowed where it runs."""

from typing import Any

from mongoemu.commands.checks.transactions import check_namespace_in_transaction
from mongoemu.execution import names
from mongoemu.node import arguments
from mongoemu.node.operation import Operation
from mongoemu.query.numbers import as_double
from mongoemu.query.pipeline import COLLECTIONLESS, stage_list
from mongoemu.query.pipeline.parsing import nested_stage_types
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse, type_mismatch
from mongoemu_storage.values.types import NUMBER_TYPES, Document, type_name

_CANNOT_RUN = (
    "Operation not permitted in transaction :: caused by :: "
    "{} cannot run within a multi-document transaction"
)
_STAGE_CANNOT_RUN = _CANNOT_RUN.format("Aggregation stage {}") + "."
_NOT_IN_TRANSACTION = {
    **dict.fromkeys(("$out", "$merge"), "{} cannot be used in a transaction"),
    **dict.fromkeys(
        ("$unionWith", "$indexStats", "$collStats", "$listCatalog", "$listClusterCatalog"),
        "Stage not supported inside of a multi-document transaction: {}",
    ),
}
_RESTRICTING = frozenset({"apiStrict", "autocommit", "readConcern"})  # these restrict the stages
_ONLY_LOCAL = (
    *("$currentOp", "$listLocalSessions", "$planCacheStats"),
    *("$search", "$searchBeta", "$searchMeta", "$vectorSearch", "$listSearchIndexes"),
)


def check_aggregate(operation: Operation) -> None:
    """Set the operation's namespace, and check the fields that have messages of their own."""
    options = operation.arguments
    operation.namespace = _namespace(operation.db, options["aggregate"])
    stage_list(options["pipeline"])
    if "cursor" in options:
        if type(options["cursor"]) is not dict:
            raise type_mismatch("cursor field must be missing or an object")
        options["cursor"] = arguments.CURSOR_OPTIONS(options["cursor"], "cursor")
    if type(options.get("explain", False)) is not bool:
        raise type_mismatch("explain must be a boolean")
    if type(disk := options.get("allowDiskUse", False)) is not bool:
        message = f"Field 'allowDiskUse' should be a boolean value, but found: {type_name(disk)}"
        raise type_mismatch(message)
    if "hint" in options:
        options["hint"] = arguments.hint(options["hint"], "hint")
    if "cursor" not in options and "explain" not in options:
        message = "The 'cursor' option is required, except for aggregate with the explain argument"
        raise failed_to_parse(message)
    if not _RESTRICTING.isdisjoint(options):
        _check_stages_allowed(operation)


def _namespace(db: str, target: Any) -> Namespace:
    if type(target) in NUMBER_TYPES:
        if as_double(target) != 1:
            raise bad_value(
                "Invalid command format: the 'aggregate' field must specify a collection name or 1"
            )
        return Namespace(db, COLLECTIONLESS)
    if target == COLLECTIONLESS:
        raise MongoError(codes.InvalidNamespace, f"Invalid collection name specified '{target}'")
    return names.collection_namespace(db, target)


def _check_stages_allowed(operation: Operation) -> None:
    options = operation.arguments
    for kind in nested_stage_types(options["pipeline"], operation.profile.version):
        if not kind.stable and operation.stable_api_only:
            message = f"{kind.name} is not allowed with 'apiStrict: true' in API Version 1"
            raise MongoError(codes.APIStrictError, message)
        if not kind.in_transaction and operation.transaction is not None:
            message = _NOT_IN_TRANSACTION.get(kind.name, _STAGE_CANNOT_RUN).format(kind.shown_as)
            raise MongoError(codes.OperationNotSupportedInTransaction, message)
        if "readConcern" in options:
            _check_read_concern(kind.name, options["readConcern"])
    if operation.transaction is not None:
        if options.get("explain"):
            message = _CANNOT_RUN.format("Explain for the aggregate command")
            raise MongoError(codes.OperationNotSupportedInTransaction, message)
        check_namespace_in_transaction(operation.namespace)


def _check_read_concern(stage: str, concern: Document) -> None:
    level = concern.get("level") or "local"
    if stage in _ONLY_LOCAL and level != "local":
        reason = f"Aggregation stage {stage} cannot run with a readConcern other than 'local'."
        reason += f" Current readConcern: {level}"
        raise arguments.unsupported_concern("aggregate", concern, reason)
    if stage in ("$out", "$merge") and level == "linearizable":
        reason = f"{stage} cannot be used with a 'linearizable' read concern level"
        raise arguments.unsupported_concern("aggregate", concern, reason)
