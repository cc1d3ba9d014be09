"""What `$setWindowFields`, `$fill` and `$densify` share in reading their specifications."""

from typing import Any

from mongoemu.query.fields import Fields
from mongoemu.query.paths import parse_field_path, with_nested_field
from mongoemu_storage.values.errors import failed_to_parse
from mongoemu_storage.values.types import Document, type_name


def stage_options(name: str, spec: Any, fields: Fields, article: str = "The") -> Document:
    if type(spec) is not dict:
        found = type_name(spec)
        message = f"{article} {name} stage specification must be an object, found {found}"
        raise failed_to_parse(message)
    return fields(spec, name)


def object_of_fields(fields: list[str]) -> Document:
    """The expression for an object that has these fields of the document, and no others."""
    spec: Document = {}
    for field in fields:
        spec = with_nested_field(spec, parse_field_path(field), f"${field}")
    return spec
