"""The code builds replies with 8.0's fields. A `Layout` edits one part for another version."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

FIRST, LAST = "<first>", "<last>"
"""In `Layout.after`, the start and the end of the document."""

MOVED = object()
"""In `Layout.after`, a field that keeps its value and only changes its place."""


class Layout(NamedTuple):
    """`after={"a": {"b": 0}}` adds `b: 0` behind the field `a`, if the document has an `a`."""

    after: Mapping[str, Mapping[str, Any]] = {}
    lacks: Collection[str] = ()

    def __call__(self, fields: dict[str, Any]) -> dict[str, Any]:
        anchors = (FIRST, *fields, LAST)
        placed = {name for anchor in anchors for name in self.after.get(anchor, ())}
        result = {}
        for name in anchors:
            if name in fields and name not in placed and name not in self.lacks:
                result[name] = fields[name]
            for follower, value in self.after.get(name, {}).items():
                if follower in fields or value is not MOVED:
                    result[follower] = fields.get(follower, value)
        return result


def moved(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), MOVED)
