"""Compiles once the parts of commands that a suite sends again and again.

Those are projections, index specifications and pipelines but for their first filter. What is kept
depends on a part's bytes and the server's version alone: never on data, catalog or operation.
"""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu.query.context import Context, Environment
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

Compiled = TypeVar("Compiled")
Compiler = Callable[[Document, Context], Compiled | None]

_MOST_SHAPES = 512
_LARGEST_SHAPE = 2048  # bytes


class _NeedsOperation(Exception):
    pass


class _AnyOperation:
    """An environment with only what all of a server's operations have in common."""

    def __init__(self, operation: Operation) -> None:
        self.profile = operation.profile
        self.strict = operation.strict
        self.chance = operation.chance

    def __getattr__(self, name: str) -> NoReturn:
        raise _NeedsOperation(name)


def _shapes(node: Node) -> dict[tuple[object, str, bytes], Any]:
    return {}


def compiled_once(
    operation: Operation, compile: Compiler[Compiled], spec: Document, context: Context
) -> Compiled | None:
    """What `compile(spec, context)` gives, shared between commands, so it must not be changed.

    None if it fails or could differ from command to command. The caller then compiles it itself.
    """
    if context.collation or context.variables or not context.may_use_disk or has_findings(context):
        return None
    raw, node = codec.encode(spec), operation.node
    if len(raw) > _LARGEST_SHAPE:
        return None
    shapes, key = node.part(_shapes), (compile, node.profile.version, raw)
    if key not in shapes:
        if len(shapes) == _MOST_SHAPES:
            del shapes[next(iter(shapes))]
        shapes[key] = _compile_apart(operation, compile, spec)
    compiled: Compiled | None = shapes[key]
    return compiled


def has_findings(context: Context) -> bool:
    return any(vars(context.found).values())


def _compile_apart(
    operation: Operation, compile: Compiler[Compiled], spec: Document
) -> Compiled | None:
    context = Context(cast(Environment, _AnyOperation(operation)), Namespace("", ""))
    try:
        compiled = compile(spec, context)
    except (MongoError, _NeedsOperation):
        return None
    return None if has_findings(context) else compiled
