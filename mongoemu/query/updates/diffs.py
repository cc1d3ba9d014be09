"""The diff between two documents, as mongod computes it for the oplog after a pipeline update."""

from typing import Any

from mongoemu_storage.codec import encode, identical
from mongoemu_storage.values import Document

_ENTRY_OVERHEAD = 15  # the bytes of `{$v: 2, diff: ...}` around a diff


def oplog_diff(before: Document, after: Document) -> Document | None:
    """None if the diff would be no smaller than the new document."""
    diff = _object_diff(before, after)
    return diff if _size(diff) + _ENTRY_OVERHEAD < _size(after) else None


def _size(value: Any) -> int:
    return len(encode({"": value})) - 7


def _inner_diff(before: Any, after: Any) -> Document | None:
    kind = type(after)
    if kind is not type(before) or kind not in (dict, list):
        return None
    diff = _object_diff(before, after) if kind is dict else _array_diff(before, after)
    return diff if _size(diff) < _size(after) else None


def _object_diff(before: Document, after: Document) -> Document:
    """Fields that are out of their old order count as inserted, like new ones."""
    names = list(after)
    matched = 0
    updated: Document = {}
    inner: Document = {}
    passed, trailing = [], []
    for name, old in before.items():
        if matched == len(names):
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
