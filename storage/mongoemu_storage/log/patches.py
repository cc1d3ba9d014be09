"""Byte patches that turn one version of a large document into another.

A patch is a run of edits, from the last in the document to the first. Each edit is the start and
end of the bytes that it replaces, the length of their replacement, and that replacement.
"""

import struct

_EDIT = struct.Struct("<III")
_MATCH_BYTES = 24  # after a difference, so many equal bytes show that the versions agree again
_FIRST_GAP = 8
_SHORT_EDIT = 512  # bytes
_BYTES_PER_EDIT = 1024  # bounds the search: a document has at most one edit for so many bytes
_FEWEST_EDITS = 16
_COMPARED_AS_NUMBER = 128  # bytes


def make_patch(base: bytes, target: bytes) -> bytes:
    """A patch from `base` to `target`, for `apply_patch`. It is short if they differ little."""
    view = memoryview(target)
    edits = []
    at = base_at = 0
    for _ in range(_FEWEST_EDITS + len(target) // _BYTES_PER_EDIT):
        equal = _equal_bytes(base, base_at, view[at:])
        at, base_at = at + equal, base_at + equal
        if at == len(target) or (match := _next_match(base, base_at, target, at)) is None:
            break
        edits.append(_EDIT.pack(base_at, match[0], match[1] - at) + target[at : match[1]])
        base_at, at = match
    if at < len(target) or base_at < len(base):
        edits.append(_EDIT.pack(base_at, len(base), len(target) - at) + target[at:])
    return b"".join(reversed(edits))


def apply_patch(document: bytearray, patch: bytes) -> None:
    at = 0
    while at < len(patch):
        start, end, length = _EDIT.unpack_from(patch, at)
        at += _EDIT.size + length
        document[start:end] = patch[at - length : at]


def _equal_bytes(base: bytes, start: int, rest: memoryview) -> int:
    """How many bytes at the start of `rest` are also in `base` at `start`."""
    if base.startswith(rest, start):
        return len(rest)
    if not base.startswith(rest[:1], start):
        return 0
    low, high, step = 0, min(len(rest), len(base) - start), _COMPARED_AS_NUMBER
    while high - low > _COMPARED_AS_NUMBER:
        middle = low + step
        if base.startswith(rest[low:middle], start + low):
            low = middle
        else:
            high = middle
        step = (high - low) // 2
    difference = int.from_bytes(base[start + low : start + high]) ^ int.from_bytes(rest[low:high])
    return high - (difference.bit_length() + 7) // 8


def _next_match(base: bytes, base_at: int, target: bytes, at: int) -> tuple[int, int] | None:
    """Where in `base` and in `target` the two agree again, after differing at these offsets."""
    gap, shift = _FIRST_GAP, len(base) - len(target)
    end = min(at + _SHORT_EDIT, len(target))
    if shift and end + shift >= base_at and base.endswith(memoryview(target)[end:]):
        return end + shift, end  # a value grew or shrank: one edit takes in the lengths before it
    while len(sample := target[at + gap : at + gap + _MATCH_BYTES]) == _MATCH_BYTES:
        if base.startswith(sample, base_at + gap):  # a value was replaced by one of its size
            return base_at + gap, at + gap
        if (found := base.find(sample, base_at)) >= 0:
            return found, at + gap
        gap *= 2
    return None
