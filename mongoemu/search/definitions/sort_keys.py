"""The `sort` option, which both a definition and a request can have."""

from typing import NamedTuple

from mongoemu.search.syntax import Spec
from mongoemu_storage.values.order import NATIVE_NUMBERS


class SortKey(NamedTuple):
    path: str | None  # None for the score
    descending: bool
    nulls_highest: bool = False


BY_SCORE = SortKey(None, descending=True)


def sort_keys(spec: Spec) -> list[SortKey]:
    if not spec.document():
        spec.fail("Sort spec must have at least one sort field defined")
    return [_key(path, Spec(value, spec.path)) for path, value in spec.document().items()]


def _is_descending(spec: Spec) -> bool:
    if type(spec.value) not in NATIVE_NUMBERS:
        spec.expected("number or document")
    if not 1 <= abs(spec.value) < 2:
        spec.fail("sort order must be 1 or -1")
    return bool(spec.value < 0)


def _key(path: str, spec: Spec) -> SortKey:
    if type(spec.value) is not dict:
        return SortKey(path, _is_descending(spec))
    with spec.fields() as fields:
        if fields.at_most_one("$meta", "noData") == "$meta":
            fields["$meta"].choice("searchScore")
            return SortKey(None, _is_descending(fields.get("order", -1)))
        no_data = fields.get("noData", "lowest").choice("highest", "lowest")
        return SortKey(path, _is_descending(fields["order"]), no_data == "highest")
