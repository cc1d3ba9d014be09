"""`$fill`: a `$setWindowFields` for its methods, then an `$addFields` for its values."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.fields import OBJECT, STRING, Fields, anything, array_of, sees_null, wrong_type
from mongoemu.query.pipeline.parsing import compile_stage
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Alias, Stage
from mongoemu.query.stages.series.partitioning import object_of_fields, stage_options
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document


@sees_null
def _object_or_string(value: Any, path: str) -> Any:
    if type(value) not in (dict, str):
        raise wrong_type(value, path, "")
    return value


_OPTIONS = Fields(
    {
        "partitionBy": _object_or_string,
        "partitionByFields": array_of(STRING),
        "sortBy": OBJECT,
        "output": OBJECT,
    },
    ("output",),
)
_OUTPUT = Fields({"value": anything, "method": STRING})
_METHODS = {"locf": "$locf", "linear": "$linearFill"}


@stage("$fill", in_update=True, in_change_stream=True)
def compile_fill(spec: Any, context: Context) -> Stage:
    options = stage_options("$fill", spec, _OPTIONS)
    by_method, by_value = _split_output(options["output"])
    window = {"output": by_method, "sortBy": options.get("sortBy"), **_partitioning(options)}
    parts = {"$setWindowFields": by_method and window, "$addFields": by_value}
    return Alias(*(compile_stage(n, part, context) for n, part in parts.items() if part))


def _split_output(output: Document) -> tuple[Document, Document]:
    if not output:
        message = "The output field in '$fill' must contain an object with at least one element"
        raise MongoError(6050203, message)
    by_method, by_value = {}, {}
    for field, item in output.items():
        if type(item) is not dict:
            message = "Each fill output specification must be an object with exactly one field"
            raise MongoError(6050200, message)
        how = _OUTPUT(item, "$fill")
        if len(how) > 1:
            raise MongoError(
                6050201,
                "Each fill output specification must have exactly one of 'method' or 'value' "
                "fields, not both",
            )
        if "value" in how:
            by_value[field] = {"$ifNull": [f"${field}", how["value"]]}
        elif how:
            if how["method"] not in _METHODS:
                raise MongoError(6050202, "Method must be either locf or linear")
            by_method[field] = {_METHODS[how["method"]]: f"${field}"}
    return by_method, by_value


def _partitioning(options: Document) -> Document:
    if "partitionByFields" not in options:
        return {"partitionBy": options.get("partitionBy")}
    if "partitionBy" in options:
        message = "Maximum one of 'partitionBy' and 'partitionByFields can be specified in '$fill'"
        raise MongoError(6050204, message)
    return {"partitionBy": object_of_fields(options["partitionByFields"])}
