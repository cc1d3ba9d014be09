"""The options of `create`, checked and put in the form that `listCollections` shows."""

from bson import Int64

from mongoemu.commands.operation import Operation
from mongoemu.commands.rules import Rules, collation_of
from mongoemu.query import fields
from mongoemu.query.collation import collection_collation
from mongoemu.query.fields import BOOL, OBJECT, STRING, Fields, Kind, anything, flag
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError, unsupported
from mongoemu_storage.values import INT32_MAX, Document, integer

_PETABYTE = 1 << 50

CAPPED_SIZE = fields.bounded(1, _PETABYTE)
VALIDATION_FIELDS: dict[str, Kind] = {
    "validator": OBJECT,
    "validationLevel": fields.one_of("off", "strict", "moderate"),
    "validationAction": fields.one_of("error", "warn"),
}
VIEW_FIELDS: dict[str, Kind] = {"viewOn": STRING, "pipeline": fields.array_of(OBJECT)}
IMAGES = Fields({"enabled": BOOL}, required=["enabled"])
CREATE_FIELDS: dict[str, Kind] = {
    "capped": flag,
    "size": CAPPED_SIZE,
    "max": fields.bounded(-_PETABYTE, INT32_MAX),
    "changeStreamPreAndPostImages": IMAGES,
    "storageEngine": OBJECT,
    "indexOptionDefaults": OBJECT,
    **VALIDATION_FIELDS,
    "clusteredIndex": anything,
    "expireAfterSeconds": fields.NON_NEGATIVE,
    **VIEW_FIELDS,
    "collation": collection_collation,
    "timeseries": OBJECT,
    "encryptedFields": OBJECT,
    "idIndex": OBJECT,
    "autoIndexId": flag,
    "flags": fields.whole,
}
_CLUSTERED_INDEX = Fields(
    {"v": fields.whole, "key": OBJECT, "name": STRING, "unique": flag}, required=["key", "unique"]
)
_NOT_SHOWN = ("idIndex", "autoIndexId", "flags")


def _invalid(message: str) -> MongoError:
    return MongoError(codes.InvalidOptions, message)


def collection_options(operation: Operation) -> Document:
    given = operation.arguments
    options = {
        name: given[name] for name in CREATE_FIELDS if name in given and name not in _NOT_SHOWN
    }
    for name in ("timeseries", "encryptedFields"):
        if name in options:
            raise unsupported(f"collections with the option '{name}'")
    _normalise_capped(options)
    _normalise_clustered(options)
    if "collation" in options:
        collation = collation_of(options["collation"])
        options["collation"] = {} if collation is None else collation.spec
    if "viewOn" in options:
        options = {"viewOn": options["viewOn"], "pipeline": [], **options}
    elif "pipeline" in options:
        raise _invalid("'pipeline' requires 'viewOn' to also be specified")
    Rules(operation, operation.namespace, options)  # the validator's errors
    return {name: value for name, value in options.items() if value not in ({}, {"enabled": False})}


def _normalise_capped(options: Document) -> None:
    if not options.get("capped"):
        if "size" in options or "max" in options:
            raise _invalid(
                "the 'capped' field needs to be true when either the 'size' or 'max' fields are "
                "present"
            )
        options.pop("capped", None)
    elif "size" not in options:
        raise _invalid("the 'size' field is required when 'capped' is true")
    else:
        options["size"] = integer(options["size"])
        if options.get("max", 1) <= 0:
            options["max"] = INT32_MAX


def _normalise_clustered(options: Document) -> None:
    if options.get("clusteredIndex", False) is False:
        options.pop("clusteredIndex", None)
        if "expireAfterSeconds" in options:
            raise _invalid(
                "'expireAfterSeconds' is only supported on time-series collections or when the "
                "'clusteredIndex' option is specified"
            )
        return
    spec = _CLUSTERED_INDEX(options["clusteredIndex"], "ClusteredIndexSpec")
    if not spec["unique"]:
        raise MongoError(5979700, "The clusteredIndex option requires unique: true to be specified")
    if spec["key"] != {"_id": 1}:
        message = "The clusteredIndex option is only supported for key: {_id: 1}"
        raise MongoError(codes.InvalidIndexSpecificationOption, message)
    options["clusteredIndex"] = {
        "v": 2,
        "key": spec["key"],
        "name": spec.get("name", "_id_"),
        "unique": True,
    }
    if "expireAfterSeconds" in options:
        options["expireAfterSeconds"] = Int64(options["expireAfterSeconds"])
