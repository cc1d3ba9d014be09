"""$out and $merge, as far as they are parsed. The aggregate command does their writing."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.fields import OBJECT, STRING, Fields, anything, one_of
from mongoemu.query.paths import parse_field_path
from mongoemu.query.pipeline import stage_types
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu.query.stages.joins.subpipelines import NAMESPACE_FIELDS, Let, sibling
from mongoemu_storage.namespaces import INTERNAL_DATABASES, Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, type_mismatch
from mongoemu_storage.values.types import Document, type_name

_LAST = {"last": True, "in_lookup": False, "in_union": False, "in_transaction": False}
_OUT = Fields({"db": STRING, "coll": STRING, "timeseries": OBJECT}, required=["coll", "db"])
_MERGE = Fields(
    {
        "into": anything,
        "on": anything,
        "let": OBJECT,
        "whenMatched": anything,
        "whenNotMatched": one_of("insert", "discard", "fail"),
    },
    required=["into"],
)
_NO_INDEX = "Cannot find index to verify that join fields will be unique"
_WHEN_MATCHED = one_of("replace", "keepExisting", "merge", "fail")
_NOT_IN_DATABASE_NAMES = frozenset('/\\. "')
_LONGEST_DATABASE_NAME = 63


class Output(Stage):
    """`$out` or `$merge`. It only passes documents on; `execution` writes them."""

    target: Namespace

    def run(self, batches: Batches) -> Batches:
        return batches

    def _aim(
        self, target: Namespace, invalid: str, cannot: str, special: int, internal: int
    ) -> None:
        """Check and set the target. `invalid` and `cannot` are error texts; `special` and
        `internal` are the codes for a system collection and an internal database."""
        db = target.db
        if "\0" in db:
            message = "namespace cannot have embedded null characters"
            raise MongoError(codes.InvalidNamespace, message)
        if not (
            target.name
            and 0 < len(db) <= _LONGEST_DATABASE_NAME
            and _NOT_IN_DATABASE_NAMES.isdisjoint(db)
        ):
            raise MongoError(codes.InvalidNamespace, invalid)
        if target.name.startswith("system."):
            raise MongoError(special, f"{cannot} to special collection: {target.name}")
        if db in INTERNAL_DATABASES:
            raise MongoError(internal, f"{cannot} to internal database: {db}")
        self.target = target
        self.writes = (target,)


@stage("$out", **_LAST)
class Out(Output):
    def __init__(self, spec: Any, context: Context) -> None:
        if type(spec) is str:
            spec = {"db": context.namespace.db, "coll": spec}
        elif type(spec) is not dict:
            message = f"$out only supports a string or object argument, but found {type_name(spec)}"
            raise MongoError(16990, message)
        options = _OUT(spec, "$out")
        self.timeseries: Document | None = options.get("timeseries")
        target = sibling(context, options["coll"])._replace(db=options["db"])
        self._aim(target, f"Invalid $out target namespace, {target}", "Can't $out", 17385, 31321)


@stage("$merge", **_LAST)
class Merge(Output):
    def __init__(self, spec: Any, context: Context) -> None:
        if type(spec) is dict:
            options = _MERGE(spec, "$merge")
            target = _parse_into(options["into"], context)
        elif type(spec) is str:
            options, target = {}, sibling(context, spec)
        else:
            message = f"$merge requires a string or object argument, but found {type_name(spec)}"
            raise type_mismatch(message)
        self.on = _parse_on(options.get("on", "_id"))
        matched = options.get("whenMatched", "merge")
        self.when_matched = _parse_when_matched(matched)
        self.pipeline: list[Document] = matched if type(matched) is list else []
        self.when_not_matched: str = options.get("whenNotMatched", "insert")
        if self.when_matched in ("keepExisting", "fail") and self.when_not_matched != "insert":
            raise MongoError(
                51181,
                f"Combination of $merge modes 'whenMatched: {self.when_matched}' and "
                f"'whenNotMatched: {self.when_not_matched}' is not supported",
            )
        self._aim(
            target, f"Invalid $merge target namespace: '{target}'", "Cannot $merge", 31319, 31320
        )
        if context.profile.merge_checks_target_early:
            _refuse_views(target, context)
        if "on" in options or context.profile.merge_checks_target_early:
            _require_unique_index(self.on, target, context)
        self.let = self._parse_let(options.get("let"), context)

    def _parse_let(self, spec: Document | None, context: Context) -> Let:
        if spec is not None and self.when_matched != "pipeline":
            message = f"Cannot use 'let' variables with 'whenMatched: {self.when_matched}' mode"
            raise MongoError(51199, message)
        spec = {"new": "$$ROOT", **(spec or {})}
        if spec["new"] != "$$ROOT":
            message = (
                "'let' may not define a value for the reserved 'new' variable other than '$$ROOT'"
            )
            raise MongoError(51273, message)
        return Let(spec, context)


def _either(field: str, other: str, value: Any, code: int) -> MongoError:
    message = (
        f"$merge '{field}' field  must be either a string or {other}, but found {type_name(value)}"
    )
    return MongoError(code, message)


def _parse_into(value: Any, context: Context) -> Namespace:
    if type(value) is str:
        if not value:
            raise MongoError(5786800, "$merge 'into' field cannot be an empty string")
        return sibling(context, value)
    if type(value) is not dict:
        raise _either("into", "an object", value, 51178)
    parts = NAMESPACE_FIELDS(value, "into")
    if not parts.get("coll"):
        message = "$merge 'into' field must specify a 'coll' that is not empty, null or undefined"
        raise MongoError(5786801, message)
    db = parts.get("db") or context.namespace.db
    if "." in db:
        raise MongoError(codes.InvalidNamespace, f"'.' is an invalid character in a db name: {db}")
    return sibling(context, parts["coll"])._replace(db=db)


def _parse_on(value: Any) -> dict[str, tuple[str, ...]]:
    names = [value] if type(value) is str else value
    if type(names) is not list:
        raise _either("on", "an array of strings", value, 51186)
    if not names:
        raise MongoError(
            51187, "If explicitly specifying $merge 'on', must include at least one field"
        )
    paths = {}
    for name in names:
        if type(name) is not str:
            message = f"$merge 'on' array elements must be strings, but found {type_name(name)}"
            raise MongoError(51134, message)
        if name in paths:
            raise MongoError(31465, f"Found a duplicate field '{name}'")
        paths[name] = parse_field_path(name)
    return dict(sorted(paths.items()))


def _parse_when_matched(value: Any) -> str:
    if type(value) is list:
        stage_types(value)
        return "pipeline"
    if type(value) is not str:
        raise _either("whenMatched", "an array", value, 51191)
    return str(_WHEN_MATCHED(value, "whenMatched"))


def _refuse_views(target: Namespace, context: Context) -> None:
    if context.environment.view(target) is not None:
        message = f"Namespace {target} is a view, not a collection"
        raise MongoError(codes.CommandNotSupportedOnView, message)
    if (table := context.environment.table(target)) and "timeseries" in table.collection.options:
        raise MongoError(
            1074330, f"{_NO_INDEX}: Timeseries collections cannot have unique indexes "
        )


def _require_unique_index(on: Document, target: Namespace, context: Context) -> None:
    table = context.environment.table(target)
    if table is None and list(on) == ["_id"]:
        return
    collation = context.collation and context.collation.spec
    for position, index in enumerate(() if table is None else table.collection.indexes):
        spec = index.spec
        whole = (not position or spec.get("unique")) and "partialFilterExpression" not in spec
        if whole and spec["key"].keys() == on.keys() and spec.get("collation") == collation:
            return
    raise MongoError(51183, _NO_INDEX)
