"""The Stable API's arguments: `apiVersion`, `apiStrict` and `apiDeprecationErrors`."""

from typing import Any

from mongoemu.node.operation import Operation
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

_ARGUMENTS = ("apiVersion", "apiStrict", "apiDeprecationErrors")
_UNSTABLE_FIELDS = {
    "find": (
        *("min", "max", "returnKey", "showRecordId"),
        *("tailable", "awaitData", "noCursorTimeout", "oplogReplay"),
    ),
    "aggregate": ("explain",),
    "create": ("autoIndexId", "storageEngine", "indexOptionDefaults", "size", "max"),
}


def check_api(operation: Operation) -> None:
    arguments, command = operation.arguments, operation.command
    parameters = operation.node.parameters
    version = arguments.get("apiVersion")
    if version is None:
        if "apiStrict" in arguments or "apiDeprecationErrors" in arguments:
            message = "Provided apiStrict and/or apiDeprecationErrors without passing apiVersion"
            raise MongoError(4886600, message)
        if parameters["requireApiVersion"] and command.name not in ("hello", "isMaster"):
            message = "The apiVersion parameter is required, please configure your MongoClient's"
            raise MongoError(498870, f"{message} API version")
    elif version == "2" and not parameters["acceptApiVersion2"]:
        raise MongoError(codes.APIVersionError, "Cannot accept API version 2")
    elif version not in ("1", "2"):
        raise MongoError(codes.APIVersionError, 'API version must be "1"')
    elif (
        arguments.get("apiStrict")
        and version == "1"
        and not command.is_stable_in(operation.profile)
    ):
        raise MongoError(
            codes.APIStrictError,
            f"Provided apiStrict:true, but the command {command.name} is not in API Version 1. "
            "Information on supported commands and migrations in API Version 1 can be found at "
            "https://dochub.mongodb.org/core/manual-versioned-api.",
        )
    elif arguments.get("apiStrict"):
        for name in arguments:
            if name in _UNSTABLE_FIELDS.get(command.name, ()):
                message = f"BSON field '{command.path}.{name}' is not allowed with apiStrict:true."
                raise MongoError(codes.APIStrictError, message)
        if command.name == "createIndexes" and type(arguments.get("indexes")) is list:
            _refuse_text_indexes(arguments["indexes"])
    elif arguments.get("apiDeprecationErrors") and version == "1" and command.deprecated:
        raise MongoError(
            codes.APIDeprecationError,
            f"Provided apiDeprecationErrors:true, but the command {command.name} is deprecated in "
            "API Version 1.",
        )


def _refuse_text_indexes(specs: list[Any]) -> None:
    for spec in specs:
        if type(spec) is dict and type(spec.get("key")) is dict and "text" in spec["key"].values():
            error = MongoError(
                codes.APIStrictError, "text indexes cannot be created with apiStrict: true"
            )
            raise error.within(f"Error in specification {render(spec)}")


def check_same_api(arguments: Document, first: Document, this: str, that: str) -> None:
    """A `getMore` or a transaction's later command must repeat the first one's arguments."""
    if "apiVersion" in arguments or "apiVersion" in first:
        now, then = ({n: a[n] for n in _ARGUMENTS if n in a} for a in (arguments, first))
        if now != then:
            raise MongoError(
                codes.APIMismatchError,
                f"API parameter mismatch: {this} used params {render(now)}, {that} used "
                f"{render(then)}",
            )
