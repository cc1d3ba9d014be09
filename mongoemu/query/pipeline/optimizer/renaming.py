"""A filter rewritten for the documents before a stage that renames their fields."""

from typing import Any

from mongoemu_storage.values.types import Document

_LOGICAL = ("$and", "$or", "$nor")


def renamed(spec: Document, names: dict[str, str]) -> Document:
    """The filter with its paths replaced according to `names`."""
    conditions = [_renamed_condition(name, operand, names) for name, operand in spec.items()]
    return conditions[0] if len(conditions) == 1 else {"$and": conditions or [{}]}


def _renamed_condition(name: str, operand: Any, names: dict[str, str]) -> Document:
    if name in _LOGICAL:
        return {name: [renamed(branch, names) for branch in operand]}
    if name == "$expr":
        return {name: _renamed_expression(operand, names)}
    return {names.get(name, str(name)): operand}


def _renamed_expression(spec: Any, names: dict[str, str]) -> Any:
    if type(spec) is list:
        return [_renamed_expression(item, names) for item in spec]
    if type(spec) is dict and "$literal" not in spec and "$const" not in spec:
        return {name: _renamed_expression(item, names) for name, item in spec.items()}
    for root in ("$$ROOT.", "$$CURRENT.", "$") if type(spec) is str else ():
        if spec.startswith(root) and (path := spec.removeprefix(root)) in names:
            return root + names[path]
    return spec


def tests_existence(spec: Any) -> bool:
    if type(spec) is dict:
        return "$exists" in spec or tests_existence(list(spec.values()))
    return type(spec) is list and any(map(tests_existence, spec))
