"""The `distinct` command."""

import itertools
from collections.abc import Iterator
from typing import Any

from mongoemu.commands.reads.count import SHARED_FIELDS, compile_query, matches
from mongoemu.commands.table import command
from mongoemu.node import arguments
from mongoemu.node.command import ALL_LEVELS, Pieces, Reply
from mongoemu.node.operation import Operation
from mongoemu.query.accumulators.keys import equality_keys
from mongoemu.query.fields import OBJECT, STRING, Dated, extracted, sees_null
from mongoemu.query.paths import array_index, parse_field_path
from mongoemu.query.pipeline.stage import in_batches
from mongoemu.query.planner import Query
from mongoemu.query.sorting import ascending
from mongoemu_storage.values import codec
from mongoemu_storage.values.columns import as_arrays, elements_of, field_of, kinds_of
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, Missing, timestamp

_VALUES, _EMPTY_ARRAY = b"\x04values\0", codec.encode({})


def _values_at(values: list[Any], path: tuple[str, ...]) -> list[Any]:
    """`_collect` for a batch, a column at a time unless an array is indexed or holds arrays."""
    while path:
        if list in kinds_of(values):
            elements = elements_of(as_arrays(values))
            if array_index(path[0]) is not None or list in kinds_of(elements):
                break
            values = elements
        values, path = field_of(values, path[0]), path[1:]
    else:
        if list in kinds_of(values):
            values = elements_of(as_arrays(values))
        return [v for v in values if v is not MISSING] if Missing in kinds_of(values) else values
    found: list[Any] = []
    for value in values:
        _collect(value, path, found)
    return found


def _collect(value: Any, path: tuple[str, ...], found: list[Any]) -> None:
    """Add the values at a path. An array at its end gives its elements."""
    if not path:
        if type(value) is list:
            found += value
        elif value is not MISSING:
            found.append(value)
    elif type(value) is dict:
        _collect(value.get(path[0], MISSING), path[1:], found)
    elif type(value) is list:
        index = array_index(path[0])
        if index is None:
            for item in value:
                if type(item) is dict:
                    _collect(item, path, found)
        elif index < len(value):
            _collect(value[index], path[1:], found)


def _key_path(key: str, query: Query) -> tuple[str, ...]:
    """The path of `key`. mongod checks it as a projection, so a final `.$` is a plain name."""
    if not query.context.profile.checks_distinct_key:
        return tuple(key.split("."))
    if ".$" not in key:
        return parse_field_path(key)
    from mongoemu.query.projections import parse_projection

    parse_projection({key: 1}, query.context, query.filter)
    return tuple(key.split("."))


@sees_null
def _read_concern(value: Any, path: str) -> Any:
    if value is None:
        return extracted("object")(value, path)
    return OBJECT(value, "request.readConcern")


@command(
    "distinct",
    {
        **SHARED_FIELDS,
        "hint": Dated(arguments.hint, since="8.0"),
        "key": STRING,
        "readConcern": arguments.dated_read_concern(_read_concern),
    },
    required=["key"],
    path="distinctCommandRequest",
    on_collection=True,
    read_concerns=ALL_LEVELS,
    in_transaction=True,
)
async def distinct(operation: Operation) -> Reply:
    hint = operation.arguments.get("hint")
    if type(hint) is dict and "$natural" in hint and len(hint) > 1:
        raise bad_value(f"Cannot include '$natural' in compound hint: {render(hint)}")
    query = compile_query(operation)
    query.distinct = operation.arguments["key"]
    if "\0" in query.distinct:
        raise MongoError(31032, "Key field cannot contain an embedded null byte")
    path = _key_path(query.distinct, query)
    collator = query.context.collator
    values: dict[Any, Any] = {}
    async for documents in matches(operation, query):
        found = _values_at(documents, path)[::-1]  # so that the first of equal values is kept
        for key, value in dict(zip(equality_keys(found, collator), found)).items():
            values.setdefault(key, value)
    found = [*values.values()]
    if operation.view(operation.namespace):  # mongod then uses `$addToSet`
        parts = in_batches(operation.chance.scrambled(found))
    else:
        parts = ascending(found, collator)
    pieces = await _values_field(operation, parts)
    if operation.snapshot and not operation.snapshot.is_shared and operation.transaction is None:
        pieces.append(codec.encode_fields({"atClusterTime": timestamp(operation.snapshot.time)}))
    return pieces


async def _values_field(operation: Operation, parts: Iterator[list[Any]]) -> Pieces:
    """Encode the reply's `values` a part at a time, so that other clients are served meanwhile."""
    pieces: Pieces = []
    count, size = 0, len(_EMPTY_ARRAY)
    for part in parts:
        if pieces or not part:
            await operation.checkpoint()
        pieces.append(codec.encode_fields(dict(zip(map(str, itertools.count(count)), part))))
        count, size = count + len(part), size + len(pieces[-1])
        if len(_VALUES) + size > codec.MAX_DOCUMENT_BYTES:
            error = MongoError(17217, "distinct too big, 16mb cap")
            raise error.within("Executor error during distinct command")
    return [_VALUES, size.to_bytes(4, "little"), *pieces, b"\0"]
