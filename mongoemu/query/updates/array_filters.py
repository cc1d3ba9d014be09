"""`arrayFilters`: the conditions that choose the elements which `$[identifier]` stands for."""

import re
from collections.abc import Iterator

from mongoemu.query.context import Context
from mongoemu.query.filters import ElementTest, compile_filter
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse
from mongoemu_storage.values.types import Document

_LOGICAL = ("$and", "$or", "$nor")
# mongod folds these to constants.
_FIELDLESS: list[Document] = [{"$all": []}, {"$not": {"$all": []}}]


def parse_array_filters(specs: list[Document], context: Context) -> dict[str, ElementTest]:
    tests: dict[str, ElementTest] = {}
    for spec in specs:
        try:
            compiled = compile_filter(spec, context, allowed=frozenset())
            identifier = _identifier(spec)
        except MongoError as error:
            raise error.within("Error parsing array filter") from None
        if identifier is None:
            message = "Cannot use an expression without a top-level field name in arrayFilters"
            raise failed_to_parse(message)
        if identifier in tests:
            raise failed_to_parse(
                f"Found multiple array filters with the same top-level field name {identifier}"
            )
        tests[identifier] = compiled.of_elements(identifier)
    return tests


def _top_level_names(spec: Document) -> Iterator[str]:
    for name, operand in spec.items():
        if name not in _LOGICAL:
            if operand not in _FIELDLESS:
                yield name
        elif type(operand) is list:
            for clause in operand:
                if type(clause) is dict:
                    yield from _top_level_names(clause)


def _identifier(spec: Document) -> str | None:
    names = (name.partition(".")[0] for name in _top_level_names(spec) if name[:1] != "$")
    identifier = next(names, None)
    for other in names:
        if other != identifier:
            message = f"Expected a single top-level field name, found '{identifier}' and '{other}'"
            raise failed_to_parse(message)
    if identifier is not None and not re.fullmatch("[a-z][a-zA-Z0-9]*", identifier):
        raise bad_value(
            "The top-level field name must be an alphanumeric string beginning with a lowercase"
            f" letter, found '{identifier}'"
        )
    return identifier
