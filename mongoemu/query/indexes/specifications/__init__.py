"""An index's specification: checked, put in the form that is stored, and shown by `listIndexes`."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from mongoemu.query.collation import parse_collation
from mongoemu.query.context import Context
from mongoemu.query.filters import compile_filter
from mongoemu.query.filters.nodes import Matcher
from mongoemu.query.indexes.definitions import kind_name, kind_of
from mongoemu.query.indexes.filter_text import as_written, filter_text
from mongoemu.query.indexes.specifications.patterns import (
    cannot_create,
    check_pattern,
    check_wildcard,
)
from mongoemu.query.indexes.specifications.storage_options import check_storage_engine
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse, type_mismatch
from mongoemu_storage.values.order import NAN_KEY, compare, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    INT32_MAX,
    INT32_MIN,
    NUMBER_TYPES,
    Document,
    clamped_long,
    is_true,
    type_name,
)

_TYPES: dict[str, Collection[type]] = {
    "an object": {dict},
    "a non-empty object": {dict},
    "a string": {str},
    "a number": NUMBER_TYPES,
    "a bool": {bool},
    "a flag": {bool, *NUMBER_TYPES},
}
# Every option with what it must be, in the order in which `listIndexes` shows them.
_OPTIONS = {
    "v": "a number",
    "key": "an object",
    "name": "a string",
    "ns": None,
    "background": "a flag",
    "unique": "a flag",
    "hidden": "a bool",
    "partialFilterExpression": "an object",
    "sparse": "a flag",
    "expireAfterSeconds": None,
    "storageEngine": None,
    "weights": "an object",
    "default_language": "a string",
    "language_override": "a string",
    "textIndexVersion": "a number",
    "2dsphereIndexVersion": "a number",
    "bits": "a number",
    "min": "a number",
    "max": "a number",
    "bucketSize": "a number",
    "collation": "an object",
    "wildcardProjection": "a non-empty object",
    "coarsestIndexedLevel": "a number",
    "finestIndexedLevel": "a number",
    "dropDups": "a flag",
    "originalSpec": "an object",
    "clustered": "a flag",
    "prepareUnique": "a flag",
}
# Options that belong to one kind of index. Other kinds accept them and drop them.
_OPTIONS_OF_KINDS = {
    "textIndexVersion": "text",
    **dict.fromkeys(("bits", "min", "max"), "2d"),
    **dict.fromkeys(
        ("2dsphereIndexVersion", "coarsestIndexedLevel", "finestIndexedLevel"), "2dsphere"
    ),
}
_SHOWN_AS: dict[str, Callable[[Any], Any]] = {
    **{name: is_true for name, wanted in _OPTIONS.items() if wanted == "a flag"},
    **dict.fromkeys(("min", "max", "bucketSize"), lambda number: float(str(number))),
    **dict.fromkeys(
        ("bits", "2dsphereIndexVersion", "coarsestIndexedLevel", "finestIndexedLevel"), clamped_long
    ),
}
_OF_ID_INDEX = ("key", "name", "v", "collation", "clustered")
_IN_PARTIAL_FILTERS = frozenset(
    [
        "$and",
        "$or",
        "$eq",
        "$lt",
        "$lte",
        "$gt",
        "$gte",
        "$in",
        "$exists",
        "$type",
        "$geoWithin",
        "$geoIntersects",
    ]
)
_MOST_FIELDS = 32
_DEEPEST_PARTIAL_FILTER = 4


def listed(spec: Document) -> Document:
    shown = {name: spec[name] for name in _OPTIONS if name in spec}
    return shown | {name: show(spec[name]) for name, show in _SHOWN_AS.items() if name in spec}


def known_options(given: Document) -> Document:
    return {name: value for name, value in given.items() if name in _OPTIONS}


def is_id_pattern(pattern: Document) -> bool:
    return list(pattern) == ["_id"] and any(not compare(pattern["_id"], n) for n in (1, -1))


def stored_spec(given: Document, context: Context) -> Document:
    """A checked specification as it is stored. The collation defaults to that of `context`."""
    with _within("Error in specification", given):
        _check_options(given)
        _check_combination(given, context)
    kind, on_id = kind_name(given["key"]), is_id_pattern(given["key"])
    spec = {
        name: value
        for name, value in given.items()
        if name != "ns" and (on_id or _OPTIONS_OF_KINDS.get(name, kind) == kind)
    }
    spec.setdefault("v", 2)
    if "expireAfterSeconds" in spec:
        spec["expireAfterSeconds"] = _lifetime(given)
    _check_name(spec)
    _resolve_collation(spec, context)
    with _within("Error in specification", spec):
        _check_buildable(spec, kind, context)
        spec = kind_of(spec["key"]).completed(spec, context.profile)
    if len(spec["key"]) > _MOST_FIELDS:
        raise MongoError(13103, "too many compound keys")
    flags = {name: True for name in ("unique", "hidden") if is_true(spec.pop(name, False))}
    spec.pop("dropDups", None)
    if not is_true(spec.get("prepareUnique")):
        spec.pop("prepareUnique", None)
    return {
        "v": clamped_long(spec.pop("v")),
        **flags,
        "key": spec["key"],
        "name": spec["name"],
        **spec,
    }


def stored_id_spec(given: Document, context: Context) -> Document:
    """The stored specification for the `idIndex` option of `create`."""
    _check_options(given)
    named = {name: value for name, value in given.items() if name != "ns"}
    named.setdefault("v", 2)
    _check_id_options(named)
    with _within("Error in specification", named):
        _check_buildable(named, "", context)
    spec = {"v": clamped_long(named["v"]), "key": given["key"], "name": "_id_"}
    own = parse_collation(given["collation"]) if "collation" in given else context.collation
    if (own and own.spec) != (context.collation and context.collation.spec):
        raise bad_value("'idIndex' must have the same collation as the collection.")
    return spec if own is None else {**spec, "collation": own.spec}


@contextmanager
def _within(words: str, spec: Document) -> Iterator[None]:
    try:
        yield
    except MongoError as error:
        raise error.within(f"{words} {render(spec)}") from None


def _check_options(given: Document) -> None:
    for name in given:
        if name not in _OPTIONS:
            raise MongoError(
                codes.InvalidIndexSpecificationOption,
                f"The field '{name}' is not valid for an index specification. "
                f"Specification: {render(given)}",
            )
    for name, value in given.items():
        wanted = _OPTIONS[name]
        if name == "weights" and type(value) in (str, list):
            continue
        if name == "wildcardProjection" and not _is_wildcard(given.get("key")):
            continue  # refused later as misplaced, whatever its type
        if wanted is not None and type(value) not in _TYPES[wanted]:
            shown = "name" if name == "hidden" else name  # mongod's message names the wrong field
            message = f"The field '{shown}' must be {wanted}, but got {type_name(value)}"
            if wanted == "a flag":
                message = (
                    f"The field '{name} has value {name}: {render(value)}, "
                    "which is not convertible to bool"
                )
            raise type_mismatch(message)
        if name in ("collation", "originalSpec") and not value:
            raise bad_value(f"The field '{name}' cannot be an empty object.")
    version = given.get("v", 2)
    if compare(version, clamped_long(version)) or abs(clamped_long(version)) > INT32_MAX:
        message = "Index version must be representable as a 32-bit integer, but got "
        raise bad_value(message + render(version))
    if clamped_long(version) not in (1, 2):
        raise _invalid(given, f"cannot create an index with v={clamped_long(version)}")
    if "key" in given:
        check_pattern(given["key"], clamped_long(version))
    for name in ("key", "name"):
        if name not in given:
            message = f"The '{name}' field is a required property of an index specification"
            raise failed_to_parse(message)


def _is_wildcard(pattern: Any) -> bool:
    return type(pattern) is dict and kind_name(pattern) == "wildcard"


def _invalid(given: Document, reason: str) -> MongoError:
    return cannot_create(f"Invalid index specification {render(given)}; {reason}")


def _check_combination(given: Document, context: Context) -> None:
    kind, old = kind_name(given["key"]), clamped_long(given.get("v", 2)) == 1
    if "partialFilterExpression" in given:
        compile_filter(given["partialFilterExpression"], context, frozenset())
    if kind == "wildcard":
        if old:
            raise cannot_create("Index type 'wildcard' is not allowed with index version v: 1")
        check_wildcard(given, context)
    elif "wildcardProjection" in given:
        raise bad_value("The field 'wildcardProjection' is only allowed in 'wildcard' indexes")
    if "clustered" in given:
        if not is_true(given["clustered"]):
            raise MongoError(6492800, "Value 'false' for field 'clustered' is invalid")
        if "unique" not in given:
            raise cannot_create("The 'unique' field is required when 'clustered' is specified")
    if old and "collation" in given:
        raise _invalid(given, "cannot create an index with the 'collation' option and v=1")
    if "weights" in given and kind != "text":
        raise _invalid(given, "the field 'weights' can only be specified with text indexes")
    if is_true(given.get("unique")) and is_true(given.get("prepareUnique")):
        raise _invalid(
            given,
            "cannot create an index with the 'unique' option and the 'prepareUnique' option",
        )


def _lifetime(given: Document) -> int:
    seconds = given["expireAfterSeconds"]
    if type(seconds) not in NUMBER_TYPES:
        problem = f"option must be numeric, but received a type of '{type_name(seconds)}"
    elif order_key(seconds) is NAN_KEY:
        problem = "option must not be NaN"
    elif not INT32_MIN <= clamped_long(seconds) <= INT32_MAX:
        problem = "must be within the range of a 32-bit integer"
    elif clamped_long(seconds) < 0:
        problem = "option cannot be less than 0"
    elif len(given["key"]) > 1:
        raise cannot_create(
            "TTL indexes are single-field indexes, compound indexes do not support TTL. "
            f"Index spec: {render(given)}"
        )
    else:
        return clamped_long(seconds)
    error = cannot_create(f"TTL index 'expireAfterSeconds' {problem}")
    raise error.within(f". Index spec: {render(given)}")


def _check_id_options(spec: Document) -> None:
    for name in spec:
        if name not in _OF_ID_INDEX and not (name == "unique" and "clustered" in spec):
            raise MongoError(
                codes.InvalidIndexSpecificationOption,
                f"The field '{name}' is not valid for an _id index specification. "
                f"Specification: {render(spec)}",
            )
    if compare(spec["key"], {"_id": 1}):
        message = "The field 'key' for an _id index must be {_id: 1}, but got "
        raise bad_value(message + render(spec["key"]))


def _check_name(spec: Document) -> None:
    pattern = spec["key"]
    if is_id_pattern(pattern):
        _check_id_options(spec)
    elif spec["name"] == "_id_":
        raise bad_value(
            "The index name '_id_' is reserved for the _id index, which must have key pattern "
            f"{{_id: 1}}, found key: {render(pattern)}"
        )
    elif spec["name"] == "*":
        raise bad_value("The index name '*' is not valid.")


def _resolve_collation(spec: Document, context: Context) -> None:
    collation = context.collation if clamped_long(spec["v"]) > 1 else None
    if "collation" in spec:
        step = "failed to add collation information to index spec for index creation"
        with _within(f"{step}:", spec):
            collation = parse_collation(spec["collation"])
    own, default = (c.spec if c else {"locale": "simple"} for c in (collation, context.collation))
    if is_id_pattern(spec["key"]) and own != default:
        raise bad_value(
            "The _id index must have the same collation as the collection. "
            f"Index collation: {render(own)}, collection collation: {render(default)}"
        )
    spec.pop("collation", None)
    if collation is not None:
        spec["collation"] = own


def _check_buildable(spec: Document, kind: str, context: Context) -> None:
    if not spec["name"]:
        raise cannot_create("index name cannot be empty")
    if "\0" in spec["name"]:
        raise cannot_create("index name cannot contain NUL bytes")
    if kind in ("2d", "text") and "collation" in spec:
        shown = render(spec["collation"])
        raise cannot_create(f"Index type '{kind}' does not support collation: {shown}")
    if kind == "wildcard":
        refusal = "Index type 'wildcard' does not support the '{}' option".format
        for name in ("sparse", "unique"):
            if is_true(spec.get(name)):
                raise cannot_create(refusal(name))
        if "expireAfterSeconds" in spec:
            raise cannot_create(refusal("expireAfterSeconds")).within("cannot make a TTL index")
    if "partialFilterExpression" in spec:
        if is_true(spec.get("sparse")):
            raise cannot_create('cannot mix "partialFilterExpression" and "sparse" options')
        _check_partial_filter(as_written(spec["partialFilterExpression"], context), 1)
    if "clustered" in spec and not is_id_pattern(spec["key"]):
        raise not_clustered()
    if spec.get("storageEngine") == {}:
        raise cannot_create(
            'Empty "storageEngine" options are invalid. '
            "Please remove the field or include valid options."
        )
    check_storage_engine(spec.get("storageEngine", {}))


def not_clustered() -> MongoError:
    return MongoError(
        6243700,
        "Cannot create index with option 'clustered' that does not match an existing clustered "
        "index",
    )


def _check_partial_filter(node: Matcher, depth: int) -> None:
    if depth > _DEEPEST_PARTIAL_FILTER:
        raise cannot_create(f"partialFilterExpression depth may not exceed {depth - 1}")
    if node.operator not in _IN_PARTIAL_FILTERS:
        raise cannot_create(f"Expression not supported in partial index: {filter_text(node)}")
    for child in node.children:
        _check_partial_filter(child, depth + 1)
