"""The options of `create`, checked and put in the form that `listCollections` shows."""

from typing import Any

from bson import Int64

from mongoemu.execution.kinds.time_series.options import SERIES_FIELDS, series_options
from mongoemu.execution.names import bare_buckets, check_creatable
from mongoemu.execution.rules import check_rules, collation_of
from mongoemu.node.operation import Operation
from mongoemu.query import fields
from mongoemu.query.collation import collection_collation
from mongoemu.query.context import Context
from mongoemu.query.fields import BOOL, OBJECT, STRING, Dated, Fields, Kind, flag
from mongoemu_storage.catalog import new_uuid
from mongoemu_storage.namespaces import BUCKETS_PREFIX, INTERNAL_DATABASES, Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options, unsupported
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import INT32_MAX, NUMBER_TYPES, Document, integer

PETABYTE = 1 << 50
_CLUSTERED_INDEX = Fields(
    {"v": fields.int32, "key": OBJECT, "name": STRING, "unique": flag}, required=["key", "unique"]
)


def capped_size(value: Any, path: str) -> int:
    return integer(fields.bounded(1, PETABYTE)(value, path))


def capped_max(value: Any, path: str) -> int:
    most = fields.whole(value, path)
    if most > INT32_MAX:
        name = path.rpartition(".")[2]
        message = f"BSON field '{name}' value must be < {INT32_MAX + 1}, actual value '{most}'"
        raise bad_value(message)
    return most if most > 0 else INT32_MAX


@fields.sees_null
def _clustered_index(value: Any, path: str) -> Any:
    if type(value) is dict:
        return _CLUSTERED_INDEX(value, path)
    if type(value) not in (bool, *NUMBER_TYPES):
        raise fields.wrong_type(value, path, "")
    return flag(value, path)


VALIDATION_FIELDS: dict[str, Kind] = {
    "validator": OBJECT,
    "validationLevel": fields.one_of("off", "strict", "moderate"),
    "validationAction": Dated(
        fields.one_of("error", "warn", "errorAndLog"),
        since="8.1",
        otherwise=fields.one_of("error", "warn"),
    ),
}
VIEW_FIELDS: dict[str, Kind] = {"viewOn": STRING, "pipeline": fields.array_of(OBJECT)}
IMAGES = Fields({"enabled": BOOL}, required=["enabled"])
# In the order in which they are shown.
_STORED: dict[str, Kind] = {
    "capped": flag,
    "size": capped_size,
    "max": capped_max,
    "autoIndexId": Dated(flag, until="8.3"),
    "changeStreamPreAndPostImages": IMAGES,
    "storageEngine": OBJECT,
    "indexOptionDefaults": Fields({"storageEngine": OBJECT}),
    **VALIDATION_FIELDS,
    **VIEW_FIELDS,
    "collation": collection_collation,
    "clusteredIndex": _clustered_index,
    "expireAfterSeconds": fields.whole,
    "timeseries": SERIES_FIELDS,
}
CREATE_FIELDS: dict[str, Kind] = {
    **_STORED,
    "encryptedFields": OBJECT,
    "idIndex": OBJECT,
    "temp": flag,
    "flags": fields.whole,
    "recordIdsReplicated": Dated(flag, since="8.0"),
}
_NOT_WITH_SERIES = (
    *("capped", "autoIndexId", "idIndex", "size", "max", *VALIDATION_FIELDS, *VIEW_FIELDS),
    *("clusteredIndex", "changeStreamPreAndPostImages"),
)


def stored_options(options: Document) -> Document:
    """The options in mongod's order, without those that only repeat a default."""
    return {
        name: options[name]
        for name in _STORED
        if options.get(name, False) is not False and options[name] not in ({}, {"enabled": False})
    }


def collection_options(operation: Operation) -> Document:
    given = operation.arguments
    if operation.namespace.name.startswith(BUCKETS_PREFIX) and "timeseries" not in given:
        raise bare_buckets()
    check_creatable(operation.namespace)
    if "encryptedFields" in given:
        raise unsupported("Queryable Encryption (the option 'encryptedFields')")
    if given.get("recordIdsReplicated"):
        raise MongoError(
            codes.CommandNotSupported,
            "'recordIdsReplicated' option may not be run without featureFlagRecordIdsReplicated "
            "enabled",
        )
    if "temp" in given:
        raise invalid_options("the 'temp' field is an invalid option")
    if "pipeline" in given and "viewOn" not in given:
        raise invalid_options("'pipeline' requires 'viewOn' to also be specified")
    options = dict(given)
    _check_capped(options)
    if "timeseries" in given:
        options["timeseries"] = _series(operation)
    elif given.get("clusteredIndex", False) is not False:
        options["clusteredIndex"] = _clustered(given)
    if "expireAfterSeconds" in given:
        if "timeseries" not in given and not given.get("clusteredIndex"):
            raise invalid_options(
                "'expireAfterSeconds' is only supported on time-series collections or when the "
                "'clusteredIndex' option is specified"
            )
        options["expireAfterSeconds"] = lifetime(operation, given["expireAfterSeconds"])
    if "collation" in given:
        collation = collation_of(given["collation"])
        options["collation"] = {} if collation is None else collation.spec
    _check_id_index_allowed(operation)
    _check_storage_engines(given.get("storageEngine", {}))
    _check_index_defaults(given.get("indexOptionDefaults", {}).get("storageEngine", {}))
    if "viewOn" in given:
        return _view_options(options)
    check_validator_allowed(operation.namespace, options)
    check_rules(operation, options)
    return stored_options(options)


def id_index(operation: Operation, options: Document) -> Document | None:
    """The specification of the `_id` index, if `create` was given one."""
    if "idIndex" not in operation.arguments:
        return None
    from mongoemu.query.indexes.specifications import stored_id_spec

    context = Context(operation, operation.namespace, collation_of(options.get("collation")))
    return stored_id_spec(operation.arguments["idIndex"], context)


def check_validator_allowed(namespace: Namespace, options: Document) -> None:
    if not options.get("validator"):
        return
    shown = f"collection {namespace} with UUID {new_uuid().as_uuid()}"
    if namespace.name.startswith("system."):
        raise invalid_options(f"Document validators not allowed on system {shown}")
    if namespace.db in INTERNAL_DATABASES:
        raise invalid_options(
            f"Document validators are not allowed on {shown} in the {namespace.db} internal "
            "database"
        )


def check_not_negative(seconds: int) -> None:
    if seconds < 0:
        raise invalid_options("TTL index 'expireAfterSeconds' option cannot be less than 0")


def lifetime(operation: Operation, seconds: int) -> Int64:
    """A whole collection's `expireAfterSeconds`."""
    check_not_negative(seconds)
    if seconds * 1000 >= 2**63:
        raise invalid_options(
            "TTL index 'expireAfterSeconds' option cannot overflow int64_t when cast as "
            f"milliseconds, found {seconds}"
        )
    if seconds > (now := operation.node.clock.millis() // 1000):
        raise invalid_options(
            f"TTL index 'expireAfterSeconds' option cannot exceed time since last epoch ({now}s) "
            f"for time-series collections, found {seconds}"
        )
    return Int64(seconds)


def _check_capped(options: Document) -> None:
    for name, code in (("size", 6049200), ("max", 6049204)):
        if name in options and "clusteredIndex" in options:
            raise MongoError(
                code,
                f"'{name}' field for capped collections is not allowed on clustered "
                "collections. Did you mean 'capped: true' with 'expireAfterSeconds'?",
            )
    if not options.get("capped"):
        if "size" in options or "max" in options:
            raise invalid_options(
                "the 'capped' field needs to be true when either the 'size' or 'max' fields are "
                "present"
            )
    elif "clusteredIndex" in options:
        if "expireAfterSeconds" not in options:
            message = "A capped clustered collection requires the 'expireAfterSeconds' field"
            raise MongoError(6049201, message)
        options["size"] = 0
    elif "size" not in options:
        raise invalid_options("the 'size' field is required when 'capped' is true")


def _series(operation: Operation) -> Document:
    given, namespace = operation.arguments, operation.namespace
    for name in _NOT_WITH_SERIES:
        if given.get(name, False) is not False:
            raise invalid_options(f"{namespace}: 'timeseries' is not allowed with '{name}'")
    if "clusteredIndex" in given:
        raise invalid_options(
            "Invalid option 'clusteredIndex: false': clustered index can't be disabled for "
            "timeseries collection"
        )
    return series_options(given["timeseries"], namespace, operation.profile)


def _clustered(given: Document) -> Document:
    index = given["clusteredIndex"]
    if "viewOn" in given:
        raise MongoError(6026500, "The 'clusteredIndex' option is not supported with views")
    if given.get("autoIndexId") is False:
        message = "The 'clusteredIndex' option does not support {autoIndexId: false}"
        raise MongoError(6026501, message)
    if index is True:
        raise MongoError(
            5979703,
            "The 'clusteredIndex' legacy format {clusteredIndex: <bool>} is only supported for "
            "specific internal collections and vice versa",
        )
    if "idIndex" in given:
        raise invalid_options(
            "The 'clusteredIndex' option is not supported with the 'idIndex' option"
        )
    if not index["unique"]:
        raise MongoError(5979700, "The clusteredIndex option requires unique: true to be specified")
    if compare(index["key"], {"_id": 1}):
        message = "The clusteredIndex option is only supported for key: {_id: 1}"
        raise MongoError(codes.InvalidIndexSpecificationOption, message)
    spec = {"v": 2, "key": None, "name": "_id_", **index}
    if spec["v"] != 2:
        raise MongoError(
            5979704,
            f"Invalid clusteredIndex specification {render(spec)}; "
            f"cannot create a clusteredIndex with v={spec['v']}",
        )
    return spec


def _check_id_index_allowed(operation: Operation) -> None:
    given = operation.arguments
    for name in ("viewOn", "autoIndexId"):
        if name in given and "idIndex" in given:
            shown = render(given["idIndex"])
            raise invalid_options(f"'idIndex' is not allowed with '{name}': {shown}")
    if given.get("autoIndexId") is False and "viewOn" not in given:
        raise MongoError(
            50001,
            f"autoIndexId:false is not allowed for collection {operation.namespace} because it "
            "can be replicated",
        )


def _view_options(options: Document) -> Document:
    """The options of a view. Like mongod, it drops those that do not apply to views."""
    if options.get("changeStreamPreAndPostImages", {}).get("enabled"):
        raise invalid_options("option not supported on a view: changeStreamPreAndPostImages")
    view = {name: options[name] for name in (*VIEW_FIELDS, "collation") if name in options}
    return stored_options({"pipeline": [], **view})


def _check_index_defaults(engines: Document) -> None:
    for name, settings in engines.items():
        if type(settings) is not dict:
            raise bad_value(f"'storageEngine.{name}' must be an embedded document")
    _check_storage_engines(engines)


def _check_storage_engines(engines: Document) -> None:
    if engines:
        from mongoemu.query.indexes.specifications.storage_options import check_storage_engine

        check_storage_engine(engines)
