"""Updates made of operators: their paths are checked and gathered into one tree."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.filters import ElementTest, Filter
from mongoemu.query.updates import array_operators, field_operators, rules
from mongoemu.query.updates.field_operators import Operator, is_array_filter
from mongoemu.query.updates.tree import (
    UNCHANGED,
    Branch,
    Elements,
    Fields,
    UpdateNode,
    Walk,
    element,
)
from mongoemu.query.updates.upserts import seed_document
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec import encode
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, type_name

_MAX_PARTS = 255

OPERATORS: dict[str, type[Operator]] = {
    "$addToSet": array_operators.AddToSet,
    "$bit": field_operators.Bit,
    "$currentDate": field_operators.CurrentDate,
    "$inc": field_operators.Increment,
    "$max": field_operators.Max,
    "$min": field_operators.Min,
    "$mul": field_operators.Multiply,
    "$pop": array_operators.Pop,
    "$pull": array_operators.Pull,
    "$pullAll": array_operators.PullAll,
    "$push": array_operators.Push,
    "$rename": field_operators.Rename,
    "$set": field_operators.Set,
    "$setOnInsert": field_operators.SetOnInsert,
    "$unset": field_operators.Unset,
}


class OperatorUpdate:
    is_replacement = False
    _positional = False
    _bytes = 0

    def __init__(
        self, spec: Document, context: Context, filter: Filter, tests: dict[str, ElementTest]
    ) -> None:
        self._context = context
        self._filter = filter
        self._tests = tests
        self._unused = set(tests)
        self._spec = spec
        children: dict[str, UpdateNode] = {}
        self._root = Fields(children)
        for name, fields in spec.items():
            kind = OPERATORS.get(name)
            if kind is None or type(fields) is not dict:
                kind = _operator_of(name, fields)
            for field, operand in fields.items():
                if kind is field_operators.Rename:
                    self._add_rename(field, operand)
                elif (
                    field.isidentifier()
                    and type(field) is str
                    and field not in children
                    and field != "_id"
                ):
                    children[field] = kind(field, operand, context)
                else:
                    self._attach(self._parse_path(field), kind(field, operand, context))
        if "$rename" in spec:
            renames = spec["$rename"].items()
            self._root.follow_renames(
                {tuple(a.split(".")): tuple(b.split(".")) for a, b in renames}
            )
        if self._unused:
            raise failed_to_parse(
                f"The array filter for identifier '{min(self._unused)}' was not used in the update"
                f" {render(spec)}"
            )

    def apply(self, document: Document) -> tuple[Document, Document | None]:
        walk = Walk()
        walk.root = document
        if self._positional:
            walk.position = self._filter.array_position(document)
        result = self._root.apply(document, walk, ())
        return (document, None) if result is UNCHANGED else (result, walk.diff)

    def upsert(self) -> Document:
        walk = Walk()
        walk.root = seed = seed_document(self._filter, self._context)
        walk.inserting = True
        result = self._root.apply(seed, walk, ())
        return rules.checked_upsert(seed if result is UNCHANGED else result, self._context.profile)

    def _add_rename(self, source: str, destination: Any) -> None:
        context = self._context
        self._attach(self._parse_path(source), field_operators.Unset(source, None, context))
        if type(destination) is not str:
            message = f"The 'to' field for $rename must be a string: {element(source, destination)}"
            raise bad_value(message)
        path = self._parse_path(destination)
        self._attach(path, field_operators.Rename(source, destination, context))

    def _parse_path(self, field: str) -> list[str]:
        if not field:
            raise MongoError(codes.EmptyFieldName, "An empty update path is not valid.")
        path = field.split(".")
        if "" in path:
            message = (
                f"The update path '{field}' contains an empty field name, which is not allowed."
            )
            raise MongoError(codes.EmptyFieldName, message)
        if len(path) > _MAX_PARTS:
            raise MongoError(10396001, f"Field paths cannot contain more than {_MAX_PARTS} '.'")
        if "$" in path:
            self._positional = True
            if path.count("$") > 1:
                raise bad_value(f"Too many positional (i.e. '$') elements found in path '{field}'")
            if path[0] == "$":
                raise _misplaced("positional (i.e. '$')", path)
        return path

    def _attach(self, path: list[str], leaf: UpdateNode) -> None:
        branch: Branch = self._root
        for depth, name in enumerate(path[:-1], 1):
            if name[0] == "$":
                self._use_identifier(name, path)
            over_elements = is_array_filter(path[depth])
            child = branch.children.get(name)
            if child is None:
                child = self._elements() if over_elements else Fields({})
                branch.children[name] = child
            if not isinstance(child, Elements if over_elements else Fields):
                raise _conflict(path, depth)
            branch = child
        self._use_identifier(path[-1], path)
        if path[-1] in branch.children:
            raise _conflict(path, len(path))
        branch.children[path[-1]] = rules.guarded(leaf, path[0])

    def _elements(self) -> Elements:
        self._bytes = self._bytes or len(encode(self._spec))
        return Elements({}, self._tests, self._bytes)

    def _use_identifier(self, name: str, path: list[str]) -> None:
        if not is_array_filter(name):
            return
        if name == path[0]:
            raise _misplaced("array filter identifier (i.e. '$[<id>]')", path)
        identifier = name[2:-1]
        if identifier and identifier not in self._tests:
            raise bad_value(
                f"No array filter found for identifier '{identifier}' in path '{'.'.join(path)}'"
            )
        self._unused.discard(identifier)


def _operator_of(name: str, fields: Any) -> type[Operator]:
    if name == "$v":
        raise failed_to_parse("The $v update field is only recognized internally")
    if str(name) not in OPERATORS:
        raise failed_to_parse(
            f"Unknown modifier: {name}. Expected a valid update modifier or pipeline-style update"
            " specified as an array"
        )
    if type(fields) is not dict:
        raise failed_to_parse(
            f"Modifiers operate on fields but we found type {type_name(fields)} instead. For"
            f" example: {{$mod: {{<field>: ...}}}} not {{{element(name, fields)}}}"
        )
    return OPERATORS[str(name)]


def _misplaced(what: str, path: list[str]) -> MongoError:
    return bad_value(f"Cannot have {what} element in the first position in path '{'.'.join(path)}'")


def _conflict(path: list[str], depth: int) -> MongoError:
    whole, shared = ".".join(path), ".".join(path[:depth])
    message = f"Updating the path '{whole}' would create a conflict at '{shared}'"
    return MongoError(codes.ConflictingUpdateOperators, message)
