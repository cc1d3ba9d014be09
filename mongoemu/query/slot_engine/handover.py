"""What becomes of values that go from mongod's slot-based engine to a later stage.

MinKey and MaxKey arrive wrapped in an object, and symbols and code as strings. That happens inside
the arrays and objects that the engine has built, but not inside those that it read as stored.
"""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from bson import Code, MaxKey, MinKey

from mongoemu.query.expressions import Constant, Expression
from mongoemu.query.pipeline.dependencies import fetched_paths
from mongoemu.query.pipeline.stage import Stage, Transform
from mongoemu.query.stages.grouping.group import GroupStage
from mongoemu_storage.values.columns import field_of
from mongoemu_storage.values.types import Document, Symbol

_CONVERSIONS: dict[type, Callable[[Any], Any]] = {
    **dict.fromkeys((MinKey, MaxKey), lambda key: {"": key}),
    Symbol: lambda symbol: symbol.text,
    Code: lambda code: str(code) if code.scope is None else code,
}
_GATHERING = ("$push", "$addToSet", "$mergeObjects", "$firstN", "$lastN", "$minN", "$maxN")
_ANY_DEPTH = 100


def handover(stages: list[Stage], later: list[Stage]) -> Transform:
    """For the results of these stages, on their way to the later ones."""
    paths = fetched_paths(later)
    read = None if paths is None else {path[0] for path in paths}
    groups = [stage for stage in stages if isinstance(stage, GroupStage)]
    depths = _built_depths(groups[-1]) if groups else {}

    def convert(document: Document) -> Document:
        return {name: _converted(value, depths.get(name, 0)) for name, value in document.items()}

    def transform(documents: list[Document]) -> list[Document]:
        changes = (read is None and _any_changes(documents, 1)) or any(
            _any_changes(field_of(documents, name), depths.get(name, 0))
            for name in (depths if read is None else read)
        )
        return list(map(convert, documents)) if changes else documents

    return transform


def _built_depths(group: GroupStage) -> dict[str, int]:
    """For each field, how many levels of it the engine builds."""
    depths = {"_id": _built_depth(group.key)}
    for name, output in group.outputs.items():
        if output.name.startswith(("$top", "$bottom")):
            depths[name] = output.name.endswith("N") + _built_depth(output.argument.operands[0])
        elif output.name not in ("$sum", "$avg", "$count"):
            depths[name] = (output.name in _GATHERING) + _built_depth(output.argument)
    return {name: depth for name, depth in depths.items() if depth}


def _built_depth(expression: Expression) -> int:
    if expression.name in ("object", "array"):
        return 1 + max(map(_built_depth, expression.operands))
    is_literal = type(expression) is Constant and type(expression.value) in (dict, list)
    return _ANY_DEPTH if is_literal else 0


def _any_changes(values: list[Any], depth: int) -> bool:
    kinds = set(map(type, values))
    if not kinds.isdisjoint(_CONVERSIONS):
        return True
    if not depth or kinds.isdisjoint((dict, list)):
        return False
    inner = map(dict.values if kinds == {dict} else _members, values)
    return _any_changes(list(chain.from_iterable(inner)), depth - 1)


def _members(value: Any) -> Iterable[Any]:
    return value if type(value) is list else value.values() if type(value) is dict else ()


def _converted(value: Any, depth: int) -> Any:
    if depth and type(value) is list:
        return [_converted(item, depth - 1) for item in value]
    if depth and type(value) is dict:
        return {name: _converted(item, depth - 1) for name, item in value.items()}
    return _CONVERSIONS[type(value)](value) if type(value) in _CONVERSIONS else value
