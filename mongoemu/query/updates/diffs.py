"""The oplog's diff between two documents: computed as for a pipeline update, and applied."""

from typing import Any

from mongoemu.query.updates.tree import MAX_PADDING
from mongoemu_storage.values.codec import encode, identical
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.types import Document

_ENTRY_OVERHEAD = 15  # the bytes of `{$v: 2, diff: ...}` around a diff
_SECTION_BYTES = 8


def oplog_diff(before: Document, after: Document) -> Document | None:
    """None if the diff would be no smaller than the new document."""
    diff = _object_diff(before, after)
    smaller = _surely_smaller(diff, after) or _size(diff) + _ENTRY_OVERHEAD < _size(after)
    return diff if smaller else None


def _surely_smaller(diff: Document, after: Document) -> bool:
    """Whether the field names that the diff omits prove it smaller, without encoding it."""
    repeated = [*diff.get("u", ()), *diff.get("i", ())]
    left_out = len("".join(after)) - len("".join(repeated)) + 2 * (len(after) - len(repeated))
    return diff.keys() <= {"u", "i"} and left_out > _ENTRY_OVERHEAD + _SECTION_BYTES * len(diff)


def _size(value: Any) -> int:
    return len(encode({"": value})) - 7


def _inner_diff(before: Any, after: Any) -> Document | None:
    kind = type(after)
    if kind is not type(before) or kind not in (dict, list):
        return None
    diff = _object_diff(before, after) if kind is dict else _array_diff(before, after)
    return diff if _size(diff) < _size(after) else None


def _object_diff(before: Document, after: Document) -> Document:
    """The diff of two objects. A field that has changed position counts as inserted."""
    names = list(after)
    matched, count = 0, len(names)
    updated: Document = {}
    inner: Document = {}
    passed, trailing = [], []
    for name, old in before.items():
        if matched == count:
            trailing.append(name)
        elif name != names[matched]:
            passed.append(name)
        else:
            matched += 1
            new = after[name]
            if old is new or identical(old, new):
                continue
            if (diff := _inner_diff(old, new)) is None:
                updated[name] = new
            else:
                inner[f"s{name}"] = diff
    deleted = trailing + sorted(name for name in passed if name not in after)
    sections = {
        "d": dict.fromkeys(deleted, False),
        "u": updated,
        "i": {name: after[name] for name in names[matched:]},
    }
    return {letter: section for letter, section in sections.items() if section} | inner


def _array_diff(before: list[Any], after: list[Any]) -> Document:
    diff: Document = {"a": True}
    if len(after) < len(before):
        diff["l"] = len(after)
    for index, new in enumerate(after):
        if index >= len(before):
            diff[f"u{index}"] = new
        elif not identical(before[index], new):
            inner = _inner_diff(before[index], new)
            diff[f"u{index}" if inner is None else f"s{index}"] = new if inner is None else inner
    return diff


def with_diff(document: Document, diff: Document) -> Document:
    """Apply an oplog diff. As in mongod, a value of an unexpected shape becomes null."""
    if any(type(section) is not dict for section in diff.values()):
        raise _malformed()
    deleted, inserted = diff.get("d", {}), diff.get("i", {})
    changed = {n: v for n, v in document.items() if n not in deleted and n not in inserted}
    for name, inner in diff.items():
        if name.startswith("s") and name[1:] in changed:
            changed[name[1:]] = _with_inner_diff(changed[name[1:]], inner)
    return {**changed, **diff.get("u", {}), **inserted}


def _with_inner_diff(value: Any, diff: Any) -> Any:
    if type(diff) is not dict:
        raise _malformed()
    if "a" in diff:
        return _with_array_diff(value, diff) if type(value) is list else None
    return with_diff(value, diff) if type(value) is dict else None


def _with_array_diff(array: list[Any], diff: Document) -> list[Any]:
    steps = {name: step for name, step in diff.items() if name not in ("a", "l")}
    if not all(name[1:].isdecimal() and len(name) < 10 for name in steps):
        raise _malformed()
    length = diff.get("l", max([len(array), *(int(name[1:]) + 1 for name in steps)]))
    if type(length) is not int or not 0 <= length <= len(array) + MAX_PADDING:
        raise _malformed()
    changed = (array + [None] * (length - len(array)))[:length]
    for name, step in steps.items():
        if (index := int(name[1:])) < length:
            changed[index] = step if name[0] == "u" else _with_inner_diff(changed[index], step)
    return changed


def _malformed() -> MongoError:
    return failed_to_parse("The oplog entry's diff is malformed")
