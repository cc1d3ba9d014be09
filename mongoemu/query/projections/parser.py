"""Parses the specification of a `$project` or a find's projection into a tree."""

from __future__ import annotations

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions import Expression
from mongoemu.query.expressions.parser import find_operator
from mongoemu.query.expressions.parser import parse as parse_expression
from mongoemu.query.filters import Filter, compile_filter
from mongoemu.query.paths import Path, parse_field_path
from mongoemu.query.projections import arrays
from mongoemu.query.projections.transforms import Tree
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, code_name
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import DBREF_FIELDS, NUMBER_TYPES, Document, is_true, type_name

_FLAG_TYPES = NUMBER_TYPES | {bool}
_MAX_DEPTH = 200


class Parser:
    """Parses a `$project` specification."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.tree: Tree = {}
        self.includes: bool | None = None  # None until a field decides it
        self.failure: MongoError | None = None  # the first error in folding constants
        self.operators: set[str] = set()  # those seen that imply neither inclusion nor exclusion

    def parse(self, spec: Document) -> None:
        tree = self.tree
        for name, value in spec.items():
            self.field(tree, (), str(name), value)
        if self.includes is None:
            self.includes = self.includes_by_default()
        if self.includes and "_id" not in tree:
            tree["_id"] = True

    def includes_by_default(self) -> bool:
        return self.tree.get("_id") is True or bool(self.operators)

    def field(self, parent: Tree, prefix: Path, name: str, value: Any) -> None:
        if "$" in name and self.positional(parent, prefix, name, value):
            return
        if prefix and len(prefix) + name.count(".") >= _MAX_DEPTH:
            raise MongoError(codes.Overflow, "FieldPath is too long")
        kind = type(value)
        if kind is dict:
            self.subobject(parent, prefix, name, value)
        elif kind in _FLAG_TYPES:
            self.flag(parent, name, value)
        else:
            self.literal(parent, name, value)

    def positional(self, parent: Tree, prefix: Path, name: str, value: Any) -> bool:
        if name.endswith(".$"):
            raise MongoError(31324, "Cannot use positional projection in aggregation projection")
        _refuse_inner_positional(name)
        return False

    def flag(self, parent: Tree, name: str, value: Any) -> None:
        included = is_true(value)
        _add(parent, parse_field_path(name), included)
        if parent is not self.tree or name != "_id":
            self.decide(name, included)

    def decide(self, name: str, included: bool) -> None:
        if self.includes is None:
            self.includes = included
        elif included and not self.includes:
            raise MongoError(31253, f"Cannot do inclusion on field {name} in exclusion projection")
        elif self.includes and not included:
            raise MongoError(31254, f"Cannot do exclusion on field {name} in inclusion projection")

    def literal(self, parent: Tree, name: str, value: Any) -> None:
        expression = self.expression(value)
        _add(parent, parse_field_path(name), expression)
        if self.includes is False:
            message = f"Cannot use an expression {name}: {render(value)} in an exclusion projection"
            raise MongoError(31310, message)
        self.includes = True

    def subobject(self, parent: Tree, prefix: Path, name: str, spec: Document) -> None:
        if not spec:
            raise MongoError(51270, f"Invalid empty sub-projection: {name}")
        path = parse_field_path(name)
        first = next(iter(spec))
        if len(spec) == 1 and first[:1] == "$" and first not in DBREF_FIELDS:
            self.operator(parent, prefix, path, spec)
            return
        child: Any = parent
        for step in path:
            child = child.get(step) if type(child) is dict else None
        if type(child) is not dict:
            _add(parent, path, child := {})
        for inner, value in spec.items():
            self.field(child, prefix + path, str(inner), value)

    def operator(self, parent: Tree, prefix: Path, path: Path, spec: Document) -> None:
        operator = next(iter(spec))
        if operator == "$elemMatch":
            raise MongoError(codes.InvalidPipelineOperator, "Cannot use $elemMatch in this context")
        if find_operator(operator, self.context.profile.version) is None:
            raise MongoError(31325, f"Unknown expression {operator}")
        if operator == "$meta":
            self.operators.add(operator)
        elif self.includes is False:
            message = "Cannot use expression other than $meta in exclusion projection"
            raise MongoError(31252, message)
        else:
            self.includes = True
        _add(parent, path, self.expression(spec))

    def expression(self, spec: Any) -> Expression:
        expression = parse_expression(spec, self.context)
        self.failure = self.failure or expression.failure
        return expression


class FindParser(Parser):
    """Parses a find's projection, which adds `$slice`, `$elemMatch` and the positional `$`."""

    def __init__(self, context: Context, filter: Filter | None) -> None:
        super().__init__(context)
        self.filter = filter
        self.array_cuts: list[arrays.Cut] = []  # applied in turn to each projected document
        self._slices: list[tuple[Tree, str]] = []

    def parse(self, spec: Document) -> None:
        super().parse(spec)
        for parent, name in self._slices:
            if not self.includes:
                del parent[name]

    def includes_by_default(self) -> bool:
        sliced = [name for parent, name in self._slices if parent is self.tree]
        if self.tree.get("_id") is True and "_id" not in sliced:
            return True
        return "$elemMatch" in self.operators and "$slice" not in self.operators

    def positional(self, parent: Tree, prefix: Path, name: str, value: Any) -> bool:
        _refuse_inner_positional(name)
        if not name.endswith(".$"):
            return False
        _check_positional_value(value)
        if "$" in self.operators:
            raise MongoError(31276, "Cannot specify more than one positional projection per query.")
        if "$elemMatch" in self.operators:
            raise MongoError(31256, "Cannot specify positional operator and $elemMatch.")
        if name == ".$":
            raise MongoError(5392900, f"Projection on field {name} is invalid")
        path = parse_field_path(name[:-2])
        if self.filter is None:
            raise MongoError(51050, "Projections with a positional operator require a matcher")
        if self.context.found.filter_operators:
            # Compiling it again refuses `$text`, `$expr` and the like, which cannot go with `$`.
            compile_filter(self.filter.spec, self.context, frozenset())
        _add(parent, path, True)
        self.decide(name, True)
        self.operators.add("$")
        self.context.found.positional_projection = True
        self.array_cuts.insert(0, arrays.positional(prefix + path, self.filter))
        return True

    def operator(self, parent: Tree, prefix: Path, path: Path, spec: Document) -> None:
        operator = next(iter(spec))
        if operator == "$slice":
            self.slice(parent, prefix, path, spec)
        elif operator == "$elemMatch":
            self.element_match(parent, path, spec)
        else:
            super().operator(parent, prefix, path, spec)

    def slice(self, parent: Tree, prefix: Path, path: Path, spec: Document) -> None:
        try:
            skip, limit = arrays.parse_slice(spec["$slice"])
            holder = _add(parent, path, True)
        except MongoError as as_find:
            try:
                return super().operator(parent, prefix, path, spec)
            except MongoError as error:
                raise error.within(
                    f"Invalid $slice syntax. The given syntax {render(spec)} did not match the"
                    f" find() syntax because :: {code_name(as_find.code)}: {as_find.message} ::"
                    " The given syntax did not match the expression $slice syntax."
                ) from None
        self._slices.append((holder, path[-1]))
        self.operators.add("$slice")
        self.array_cuts.append(arrays.slicing(prefix + path, skip, limit))

    def element_match(self, parent: Tree, path: Path, spec: Document) -> None:
        condition = spec["$elemMatch"]
        if type(condition) is not dict:
            found = type_name(condition)
            raise MongoError(
                31274, f"elemMatch: Invalid argument, object required, but got {found}"
            )
        if "$" in self.operators:
            raise MongoError(31255, "Cannot specify positional operator and $elemMatch.")
        if len(path) > 1 or parent is not self.tree:
            raise MongoError(31275, "Cannot use $elemMatch projection on a nested field.")
        _add(parent, path, arrays.first_match(path[0], spec, self.context))
        self.operators.add("$elemMatch")


def _add(parent: Tree, path: Path, node: Any) -> Tree:
    """Put a node at a path, and return the tree that holds it."""
    for name in path[:-1]:
        parent = parent.setdefault(name, {})
        if type(parent) is not dict:
            whole, rest = ".".join(path), ".".join(path[1:])
            raise MongoError(31249, f"Path collision at {whole} remaining portion {rest}")
    if path[-1] in parent:
        raise MongoError(31250, f"Path collision at {'.'.join(path)}")
    parent[path[-1]] = node
    return parent


def _refuse_inner_positional(name: str) -> None:
    if ".$." in name:
        raise MongoError(
            31394,
            "As of 4.4, it's illegal to specify positional operator in the middle of a path."
            "Positional projection may only be used at the end, for example: a.b.$. If the query"
            " previously used a form like a.b.$.d, remove the parts following the '$' and the"
            " results will be equivalent.",
        )


def _check_positional_value(value: Any) -> None:
    if type(value) is dict:
        message = "positional projection cannot be used with an expression or sub object"
        raise MongoError(31271, message)
    if type(value) not in _FLAG_TYPES:
        raise MongoError(31308, "positional projection cannot be used with a literal")
    if not is_true(value):
        raise MongoError(31395, "positional projection cannot be used with exclusion")
