"""The `filter` of `$vectorSearch`: a small part of the query language, on indexed values."""

from mongoemu.search.operators import values
from mongoemu.search.operators.registry import Operator
from mongoemu.search.queries.boolean import Boolean
from mongoemu.search.queries.query import Query
from mongoemu.search.reader import Reader
from mongoemu.search.syntax import Spec, invalid

_COMPARISONS = ("$gt", "$gte", "$lt", "$lte", "$eq", "$ne", "$in", "$nin", "$exists", "$not")


def _all(parts: list[Operator]) -> Operator:
    if len(parts) == 1:
        return parts[0]
    return lambda reader: Boolean(filters=[part(reader) for part in parts] or [reader.everything()])


def _none(parts: list[Operator]) -> Operator:
    return lambda reader: Boolean(
        filters=[reader.everything()], must_not=[part(reader) for part in parts]
    )


def _any(parts: list[Operator]) -> Operator:
    return lambda reader: Boolean(should=[part(reader) for part in parts])


_LOGICAL = {"$and": _all, "$or": _any, "$nor": _none}


def read_filter(spec: Spec) -> Operator:
    parts = []
    for name, operand in spec.entries().items():
        if name in _LOGICAL:
            parts.append(_LOGICAL[name]([read_filter(each) for each in operand.array()]))
        elif type(operand.value) is dict and any(key.startswith("$") for key in operand.value):
            parts.append(_comparisons(name, operand))
        else:
            parts.append(_comparison(name, "$eq", operand))
    return _all(parts)


def _comparisons(path: str, spec: Spec) -> Operator:
    with spec.fields() as fields:
        names = [name for name in fields.document if name in _COMPARISONS]
        names = names or fields.at_least_one(*_COMPARISONS)
        return _all([_comparison(path, name, fields[name]) for name in names])


def _comparison(path: str, name: str, operand: Spec) -> Operator:
    match name:
        case "$not":
            return _none([_comparisons(path, operand)])
        case "$ne" | "$nin":
            return _none([_comparison(path, "$eq" if name == "$ne" else "$in", operand)])
        case "$exists":
            present = _on_filter_field(path, lambda reader: values.having(reader, path))
            return present if operand.boolean() else _none([present])
        case "$in":
            several = values.read_values(operand, operand.array())
            return _on_filter_field(path, lambda reader: values.among(reader, path, several))
    value = values.read_value(operand, may_be_null=name == "$eq")
    if value.kind == "null":  # Atlas does not check the path then
        return lambda reader: values.equal_to(reader, path, value)
    if name == "$eq":
        return _on_filter_field(path, lambda reader: values.equal_to(reader, path, value))
    bound = values.Bound(value.key, name.endswith("e"))
    low, high = (bound, None) if name.startswith("$gt") else (None, bound)
    return _on_filter_field(
        path, lambda reader: values.in_range(reader, path, value.kind, low, high)
    )


def _on_filter_field(path: str, build: Operator) -> Operator:
    def bind(reader: Reader) -> Query:
        definition = reader.contents.definition
        fields = [definition.field_at(scope, path) for scope in definition.scopes]
        if not any(field and "filter" in field.types for field in fields):
            raise invalid(f"Path '{path}' needs to be indexed as filter")
        return build(reader)

    return bind
