"""A fast path for a projection that only keeps fields: they are encoded a column at a time."""

from functools import partial
from typing import Any

from mongoemu.query.projections.transforms import Tree, common_order
from mongoemu_storage.records import Record, column_of
from mongoemu_storage.values.codec.column_encoding import (
    Pieces,
    enclosed,
    field_pieces,
    object_pieces,
    where_present,
)
from mongoemu_storage.values.columns import field_of, kinds_of


class _Irregular(Exception):
    """The documents differ in their order of fields, or a field has arrays or mixed types."""


def only_keeps(tree: Tree) -> bool:
    return all(only_keeps(n) if type(n) is dict else type(n) is bool for n in tree.values())


def with_only_fields(records: list[Record], tree: Tree) -> list[bytes] | None:
    """The records' bytes with only the tree's fields; None if they are too irregular."""
    try:
        return enclosed(_kept(column_of(records), tree))
    except _Irregular:
        return None


def _kept(objects: list[Any], tree: Tree) -> Pieces:
    kept = {name for name, node in tree.items() if node}
    names = common_order(kept, objects) if objects else []
    if names is None:
        raise _Irregular
    pieces: Pieces = []
    for name in names:
        node = tree[name]
        encode = partial(_whole, name) if node is True else partial(_inside, name, node)
        pieces += where_present(field_of(objects, name), encode)
    return pieces or [[b""] * len(objects)]


def _whole(name: str, values: list[Any]) -> Pieces:
    if len(kinds := kinds_of(values)) > 1 or kinds == {list}:
        raise _Irregular
    return field_pieces(name, values)


def _inside(name: str, tree: Tree, values: list[Any]) -> Pieces:
    if kinds_of(values) != {dict}:
        raise _Irregular
    return object_pieces(name, _kept(values, tree))
