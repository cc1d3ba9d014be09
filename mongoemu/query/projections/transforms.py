"""Runs a projection's tree: first fields are kept or dropped, then computed ones are written."""

from collections.abc import Callable, Container
from functools import partial
from typing import Any

from mongoemu.query.expressions import Expression
from mongoemu.query.expressions.columns.columnwise import regrouped
from mongoemu_storage.values.columns import elements_of, ends_of, field_of, kinds_of, shapes_of
from mongoemu_storage.values.types import MISSING, Document, Missing

Tree = dict[str, Any]
"""By field name: True to keep it, False to drop it, an `Expression`, or a tree for its inside."""


class Held:
    """Wraps a node whose field, if removed, is set to `MISSING` to keep its position for later."""

    __slots__ = ("node",)

    def __init__(self, node: Any) -> None:
        self.node = node


Transform = Callable[[list[Document]], list[Document]]
_Reshape = Callable[[list[Any]], list[Any]]
_Write = Callable[[list[Document], list[Document]], None]
"""Changes fresh documents in place, given the root document of each."""

_FEW = 8


def inclusion(tree: Tree) -> Transform:
    return _then_compute(_keep_in_batch(tree), tree)


def exclusion(tree: Tree) -> Transform:
    return _then_compute(_drop_in_batch(tree), tree)


def add_fields(tree: Tree) -> Transform:
    return _then_compute(_copies, tree)


def _copies(documents: list[Document]) -> list[Document]:
    return list(map(dict.copy, documents))


def _computes(node: Any) -> bool:
    if type(node) is dict:
        return any(map(_computes, node.values()))
    return isinstance(node.node if type(node) is Held else node, Expression)


def _keep_in_batch(tree: Tree) -> Transform:
    held = {name: node.node for name, node in tree.items() if type(node) is Held}
    trees = {name: node for name, node in (tree | held).items() if type(node) is dict}
    pick = _picker({name for name, node in tree.items() if node is True or name in trees})
    inner = {
        name: _inside(_keep_in_batch(node), partial(_kept_of_scalar, _computes(node)))
        for name, node in trees.items()
    }
    return _then_reshape(pick, inner, held)


def _kept_of_scalar(computes: bool, _: Any) -> Any:
    return {} if computes else MISSING  # `{"a.b": <expression>}` turns a scalar `a` into an object


def _drop_in_batch(tree: Tree) -> Transform:
    dropped = [name for name, node in tree.items() if node is False]
    held = [name for name, node in tree.items() if type(node) is Held and node.node is False]

    def drop(documents: list[Document]) -> list[Document]:
        results = _copies(documents)
        for name in dropped:
            for result in results:
                if name in result:
                    del result[name]
        for name in held:
            for result in results:
                if name in result:
                    result[name] = MISSING
        return results

    inner = {
        name: _inside(_drop_in_batch(node), lambda scalar: scalar)
        for name, node in tree.items()
        if type(node) is dict
    }
    return _then_reshape(drop, inner, held=inner)


def _picker(kept: set[str]) -> Transform:
    """Copies these fields, in each document's own order."""

    def pick(document: Document) -> Document:
        return {name: document[name] for name in document if name in kept}

    if len(kept) == 1:
        (only,) = kept
        return lambda documents: [
            {} if value is MISSING else {only: value} for value in field_of(documents, only)
        ]
    if len(kept) == 2 and "_id" in kept:
        (other,) = kept - {"_id"}
        return lambda documents: [
            {"_id": d["_id"], other: d[other]} if other in d and next(iter(d)) == "_id" else pick(d)
            for d in documents
        ]
    if not kept:
        return lambda documents: [{} for _ in documents]

    def pick_all(documents: list[Document]) -> list[Document]:
        names = common_order(kept, documents) if len(documents) > _FEW else None
        if not names:
            return list(map(pick, documents))
        first = names[0]
        results = [{} if v is MISSING else {first: v} for v in field_of(documents, first)]
        for name in names[1:]:
            for result, value in zip(results, field_of(documents, name)):
                if value is not MISSING:
                    result[name] = value
        return results

    return pick_all


def common_order(kept: set[str], documents: list[Document]) -> list[str] | None:
    """The fields that are kept, if each document has all or some of them in the same order."""
    if len(kept) < 2:
        return list(kept)
    if len(kept) == 2 and "_id" in kept and all(next(iter(d), "") == "_id" for d in documents):
        return ["_id", *kept - {"_id"}]
    orders = {tuple(filter(kept.__contains__, shape)) for shape in shapes_of(documents)}
    names = max(orders, key=len)
    agree = all(tuple(filter(order.__contains__, names)) == order for order in orders)
    return list(names) if agree else None


def _then_reshape(
    select: Transform, inner: dict[str, _Reshape], held: Container[str] = ()
) -> Transform:
    if not inner:
        return select

    def transform(documents: list[Document]) -> list[Document]:
        results = select(documents)
        for name, reshape in inner.items():
            holders, values = results, field_of(documents, name)
            if Missing in kinds_of(values):
                holders = [result for result in results if name in result]
                values = [holder[name] for holder in holders]
            for holder, value in zip(holders, reshape(values)):
                if value is MISSING and name not in held:
                    del holder[name]
                else:
                    holder[name] = value
        return results

    return transform


def _inside(of_objects: Transform, of_scalar: Callable[[Any], Any]) -> _Reshape:
    """Apply a transform to objects, also in nested arrays, where `MISSING` is dropped."""

    def reshape(values: list[Any]) -> list[Any]:
        kinds = kinds_of(values)
        if kinds == {dict}:
            return of_objects(values)
        if kinds == {list}:
            elements = reshape(elements_of(values))
            arrays = regrouped(elements, ends_of(values))
            if Missing in kinds_of(elements):
                return [[item for item in array if item is not MISSING] for array in arrays]
            return arrays
        nested = {
            kind: iter(reshape([value for value in values if type(value) is kind]))
            for kind in kinds & {dict, list}
        }
        return [next(nested[type(v)]) if type(v) in nested else of_scalar(v) for v in values]

    return reshape


def _then_compute(select: Transform, tree: Tree) -> Transform:
    writes = _writes(tree)
    if not writes:
        return select

    def transform(documents: list[Document]) -> list[Document]:
        results = select(documents)
        for write in writes:
            write(results, documents)
        return results

    return transform


def _writes(tree: Tree) -> list[_Write]:
    writers: dict[type, Callable[[str, Any], _Write]] = {dict: _write_inside, Held: _hold_field}
    return [
        writers.get(type(node), _write_field)(name, node)
        for name, node in tree.items()
        if _computes(node) or (type(node) is Held and type(node.node) is dict and _computes(tree))
    ]


def _hold_field(name: str, held: Held) -> _Write:
    def write(targets: list[Document], roots: list[Document]) -> None:
        if type(held.node) is dict:  # a nested object gets a position even if the input lacked it
            for target in targets:
                target.setdefault(name, MISSING)
        else:
            for target, value in zip(targets, held.node.column(roots)):
                target[name] = value

    return write


def _write_field(name: str, expression: Expression) -> _Write:
    def write(targets: list[Document], roots: list[Document]) -> None:
        for target, value in zip(targets, expression.column(roots)):
            if value is not MISSING:
                target[name] = value
            elif name in target:
                del target[name]

    return write


def _write_inside(name: str, tree: Tree) -> _Write:
    writes = _writes(tree)

    def write(targets: list[Document], roots: list[Document]) -> None:
        objects: list[Document] = []
        their_roots: list[Document] = []
        for target, root in zip(targets, roots):
            target[name] = _opened(target.get(name), objects)
            their_roots += [root] * (len(objects) - len(their_roots))
        for inner_write in writes:
            inner_write(objects, their_roots)

    return write


def _opened(value: Any, objects: list[Document]) -> Any:
    """A writable copy, with scalars turned into `{}`. Collects its objects in `objects`."""
    if type(value) is list:
        return [_opened(item, objects) for item in value]
    objects.append(value.copy() if type(value) is dict else {})
    return objects[-1]
