"""Dotted field paths, as aggregation spells and checks them."""

from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

_MAX_PARTS = 200
_DOLLAR_NAMES = frozenset({"$id", "$ref", "$db", "$sortKey", "$recordId", "$searchScore"})


def parse_field_path(text: str) -> tuple[str, ...]:
    if not text:
        raise MongoError(40352, "FieldPath cannot be constructed with empty string")
    if text[-1] == ".":
        raise MongoError(40353, "FieldPath must not end with a '.'.")
    path = tuple(text.split("."))
    if len(path) > _MAX_PARTS:
        raise MongoError(codes.Overflow, "FieldPath is too long")
    if "$" in text or "\0" in text or "" in path:
        for name in path:
            check_field_name(name)
    return path


def check_field_name(name: str) -> None:
    if not name:
        raise _bad_name(15998, "be empty strings")
    if name[0] == "$" and name not in _DOLLAR_NAMES:
        raise _bad_name(16410, f"start with '$', given '{name}'")
    if "\0" in name:
        raise _bad_name(16411, f"contain '{name}'")
    if "." in name:
        raise _bad_name(16412, f"contain '.', given '{name}'")


def _bad_name(code: int, fault: str) -> MongoError:
    error = MongoError(code, f"FieldPath field names may not {fault}.")
    return error.within("Consider using $getField or $setField for a field path with '.' or '$'.")
