"""The checks on an index's key pattern, and on a wildcard index's projection."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.indexes.definitions import kind_name
from mongoemu.query.indexes.kinds.wildcard import projected_paths
from mongoemu.query.paths import overlap
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.order import NAN_KEY, order_key
from mongoemu_storage.values.types import DBREF_FIELDS, NUMBER_TYPES, Document, is_true, type_name

_NAMED_KINDS = ("2d", "2dsphere", "2dsphere_bucket", "text", "hashed", "wildcard")
_REFUSED_KINDS = {
    "geoHaystack": "GeoHaystack indexes cannot be created in version 5.0 and above",
    "columnstore": "Invalid key name for columnstore indexes",
}


def cannot_create(message: str) -> MongoError:
    return MongoError(codes.CannotCreateIndex, message)


def check_pattern(pattern: Document, version: int) -> None:
    if not pattern:
        raise cannot_create("Index keys cannot be empty.")
    kind = kind_name(pattern)
    if kind and kind not in _NAMED_KINDS:
        raise cannot_create(_REFUSED_KINDS.get(kind, f"Unknown index plugin '{kind}'"))
    for name, value in pattern.items():
        _check_direction(value, version)
        if type(value) is str and value != kind:
            raise cannot_create("Can't use more than one index plugin for a single index.")
        _check_name(name, "" if name == "_fts" and value != "text" else kind)
    if kind == "wildcard":
        count = sum(name.endswith("$**") for name in pattern)
        if not count:
            raise MongoError(7246202, "No wildcard index field is specified for the wildcard index")
        if count > 1:
            raise MongoError(7246201, "Index Key can contain only one wildcard index field")
        if kind in pattern.values():
            raise cannot_create(
                "The key pattern value for an 'wildcard' index must be a non-zero number, "
                "not a string."
            )


def _check_direction(value: Any, version: int) -> None:
    if type(value) in NUMBER_TYPES:
        if version > 1 and (not is_true(value) or order_key(value) is NAN_KEY):
            shown = "NaN" if is_true(value) else "0"
            raise cannot_create(f"Values in the index key pattern cannot be {shown}.")
    elif value == "":
        raise cannot_create("Values in the index key pattern cannot be empty strings")
    elif type(value) is not str and (version > 1 or type(value) in (dict, list)):
        raise cannot_create(
            f"Values in v:{version} index key pattern cannot be of type {type_name(value)}. "
            "Only numbers > 0, numbers < 0, and strings are allowed."
        )


def _check_name(name: str, kind: str) -> None:
    if not name:
        raise cannot_create("Index keys cannot be an empty field.")
    if name in ("_fts", "_ftsx") and kind != "text":
        raise cannot_create(f"Index key contains an illegal field name: '{name}'")
    parts = name.split(".")
    if parts[-1] == "$**" and (kind == "wildcard" or (kind == "text" and len(parts) == 1)):
        parts.pop()
    for place, part in enumerate(parts):
        if not part:
            raise cannot_create("Index keys cannot contain an empty field.")
        if part.startswith("$") and not (place and part in DBREF_FIELDS):
            raise cannot_create(
                "Index key contains an illegal field name: field name starts with '$'."
            )


def check_wildcard(spec: Document, context: Context) -> None:
    """Check a wildcard index. In a compound one, the wildcard must not cover the other fields."""
    pattern = spec["key"]
    others = [name for name in pattern if not name.endswith("$**")]
    if "wildcardProjection" in spec:
        if "$**" not in pattern:
            raise failed_to_parse(
                "The field 'wildcardProjection' is only allowed when 'key' is "
                '{"$**": ±1} or {"$**": "columnstore"}'
            )
        _check_projection(spec["wildcardProjection"], others, context)
    elif others and "$**" in pattern:
        raise cannot_create(
            "Compound wildcard indexes on all fields must also specify 'wildcardProjection' option"
        )
    for root in (name.removesuffix(".$**") for name in pattern if name.endswith(".$**")):
        for name in others:
            if overlap(name, root):
                raise MongoError(
                    7246204,
                    "A wildcard index field should not overlap with and index key fields if "
                    f"wildcard projection is empty, however '{name}' is overlapping with the "
                    "wildcard index field.",
                )


def _check_projection(projection: Document, others: list[str], context: Context) -> None:
    from mongoemu.query.projections import parse_project

    if not projection:
        raise failed_to_parse("The 'wildcardProjection' field can't be an empty object")
    if others:
        _check_no_overlap(projection, others)
    try:
        _refuse_computed(projection)
        parse_project(projection, context)
    except MongoError as error:
        error.message = error.message.removeprefix("Invalid $project :: caused by :: ")
        raise error.within("Failed to parse projection: wildcardProjection") from None


def _check_no_overlap(projection: Document, others: list[str]) -> None:
    chosen = {".".join(path): included for path, included in projected_paths(projection)}
    if len({chosen[path] for path in chosen if path != "_id"}) > 1:
        raise MongoError(
            7246211,
            "The wildcardProjection cannot combine inclusion and exclusion statements, with the "
            "exception that _id may be excluded for inclusion projections and included for "
            "exclusion projections",
        )
    included = [path for path in chosen if chosen[path] and (path != "_id" or len(chosen) == 1)]
    for name in others:
        for path in included:
            if overlap(name, path):
                raise MongoError(
                    7246208,
                    "Index Key and Wildcard Projection cannot contain overlapping fields, however "
                    f"'{name}' index field is overlapping with '{path}' wildcardProjection path",
                )
        if not included and not any(f"{name}.".startswith(f"{path}.") for path in chosen):
            raise MongoError(
                7246209,
                "wildcardProjection paths must exclude all regular index fields, however "
                f"'{name}'is not excluded",
            )


def _refuse_computed(projection: Document) -> None:
    for name, value in projection.items():
        if type(value) is dict and not name.startswith("$"):
            _refuse_computed(value)
        elif name.startswith("$") or type(value) not in (bool, *NUMBER_TYPES):
            raise MongoError(
                51271,
                "Bad projection specification, cannot use computed fields when parsing a spec in "
                "kBanComputedFields mode",
            )
