"""`getClusterParameter` and `setClusterParameter`, for the parameters meant for users."""

from typing import Any

from bson import Int64, Timestamp

from mongoemu.commands.table import command
from mongoemu.execution.kinds.server_documents import keep_document, kept_document
from mongoemu.node.operation import Operation
from mongoemu.query.fields import (
    NON_NEGATIVE,
    OBJECT,
    STRING,
    Fields,
    anything,
    array_of,
    whole,
)
from mongoemu_storage.namespaces import CLUSTER_PARAMETERS
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, unsupported
from mongoemu_storage.values.types import Document

_DEFAULTS: dict[str, Document] = {
    "changeStreamOptions": {"preAndPostImages": {"expireAfterSeconds": "off"}},
    "defaultMaxTimeMS": {"readOperations": Int64(0)},
}
_IMAGES = Fields(
    {"preAndPostImages": Fields({"expireAfterSeconds": anything}, ["expireAfterSeconds"])},
    ["preAndPostImages"],
    allow_unknown=True,
)
_TIME_LIMITS = Fields({"readOperations": NON_NEGATIVE}, allow_unknown=True)
_NEVER_SET = {"clusterParameterTime": Timestamp(0, 0)}


def _require_known(operation: Operation, name: str) -> None:
    if name not in operation.profile.cluster_parameters:
        raise MongoError(codes.NoSuchKey, f"Unknown server parameter: {name}")


def _names(value: Any, path: str) -> list[str]:
    """The parameter names that `getClusterParameter` asks for; empty for all."""
    if type(value) is not list:
        return [] if STRING(value, path) == "*" else [value]
    if not value:
        message = "Must supply at least one cluster server parameter name to getClusterParameter"
        raise bad_value(message)
    return list(array_of(STRING)(value, path))


@command("getClusterParameter", {"getClusterParameter": _names}, admin_only=True)
async def get_cluster_parameter(operation: Operation) -> Document:
    kept, parameters = kept_document(operation.node, CLUSTER_PARAMETERS), []
    for name in operation.arguments["getClusterParameter"] or operation.profile.cluster_parameters:
        _require_known(operation, name)
        parameters.append({"_id": name, **kept.get(name, _NEVER_SET | _DEFAULTS[name])})
    return {"clusterParameters": parameters}


@command(
    "setClusterParameter", {"setClusterParameter": OBJECT}, admin_only=True, write_concern=True
)
async def set_cluster_parameter(operation: Operation) -> Document:
    """As in mongod, any parameter after the first is ignored."""
    name, given = next(iter(operation.arguments["setClusterParameter"].items()), ("", None))
    _require_known(operation, name)
    if type(given) is not dict:
        raise bad_value("Cluster parameter value must be an object")
    value = _image_options(given) if name == "changeStreamOptions" else _limits(operation, given)
    kept = kept_document(operation.node, CLUSTER_PARAMETERS)
    entry = {"clusterParameterTime": operation.next_timestamp(), **value}
    keep_document(operation.node, CLUSTER_PARAMETERS, {"_id": "parameters", **kept, name: entry})
    return {}


def _image_options(given: Document) -> Document:
    try:
        seconds = _IMAGES(given, "changeStreamOptions")["preAndPostImages"]["expireAfterSeconds"]
        if type(seconds) is not str:
            seconds = Int64(whole(seconds, "expireAfterSeconds"))
    except MongoError as error:
        raise bad_value(f"Failed parsing new changeStreamOptions value{error.message}") from None
    if type(seconds) is str and seconds != "off":
        raise bad_value("Non-numeric value of 'expireAfterSeconds' should be 'off'")
    if type(seconds) is not str and seconds <= 0:
        raise bad_value("Numeric value of 'expireAfterSeconds' should be positive")
    return {"preAndPostImages": {"expireAfterSeconds": seconds}}


def _limits(operation: Operation, given: Document) -> Document:
    """mongod applies the default time limit only with `--auth`."""
    try:
        millis = _TIME_LIMITS(given, "defaultMaxTimeMS").get("readOperations", 0)
    except MongoError as error:
        raise error.within("Failed parsing ClusterServerParameter 'defaultMaxTimeMS'") from None
    if millis and operation.node.settings.auth:
        raise unsupported("the cluster parameter defaultMaxTimeMS with --auth")
    return {"readOperations": Int64(millis)}
