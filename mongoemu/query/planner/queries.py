"""What a command asks of one collection."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mongoemu.query.planner.searches import SEARCHES, checked_search
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.order import compare
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.query.context import Context
    from mongoemu.query.filters import Filter
    from mongoemu.query.sorting import Sort
    from mongoemu.query.spilling import Meter


class Query:
    """A filter with its sort, skip, limit (0 for none) and hint (an index name or key pattern)."""

    __slots__ = (
        "context",
        "distinct",
        "filter",
        "hint",
        "in_pipeline",
        "is_unguided",
        "limit",
        "max",
        "min",
        "natural",
        "projection",
        "search",
        "skip",
        "sort",
        "sort_meter",
    )

    def __init__(
        self,
        filter: Filter,
        context: Context,
        sort: Sort | Document | None = None,
        skip: int = 0,
        limit: int = 0,
        hint: str | Document | None = None,
        min: Document | None = None,
        max: Document | None = None,
        projection: Document | None = None,
        counts: bool = False,  # a count with `$text` succeeds on a missing collection
    ) -> None:
        self.filter = filter
        self.context = context
        self.skip = skip
        self.limit = limit
        self.min = min
        self.max = max
        self.projection = projection  # a `find`'s, only for messages and the query's shape
        self.distinct: str | None = None  # set if one record for each value of this path is enough
        self.hint: str | Document | None = None
        self.natural = 0  # the direction of a collection scan that was asked for
        if hint is not None:
            self._take_hint(hint)
        self.sort = self._compile_sort(sort) if isinstance(sort, dict) else sort
        if min and max and list(min) != list(max):
            raise MongoError(51176, "min and max must have the same field names")
        self.in_pipeline = False
        self.sort_meter: Meter | None = None
        self.search = None  # its `$text` or `$near`
        if not SEARCHES.isdisjoint(context.found.filter_operators):
            self.search = checked_search(
                filter,
                context,
                counts=counts,
                hinted=self.hint is not None,
                natural=bool(self.natural),
                natural_sort=isinstance(sort, dict) and "$natural" in sort,
            )
        self.is_unguided = self.hint is None and not (self.natural or min or max or self.search)

    def _take_hint(self, hint: str | Document) -> None:
        if isinstance(hint, str):
            self.hint = hint
        elif "$natural" in hint:
            self.natural = _natural_direction(hint, "hint")
        elif hint:
            self.hint = hint["$hint"] if type(hint.get("$hint")) is str else hint

    def _compile_sort(self, spec: Document) -> Sort | None:
        if "$natural" not in spec:
            from mongoemu.query import sorting

            return sorting.compile_sort(spec, self.context) if spec else None
        direction = _natural_direction(spec, "sort")
        if self.hint is not None:
            raise bad_value("index hint not allowed with $natural sort order")
        if self.natural == -direction:
            raise bad_value("$natural hint must be in the same direction as $natural sort order")
        self.natural = direction
        return None


def _natural_direction(spec: Document, option: str) -> int:
    for direction in (1, -1):
        if len(spec) == 1 and compare(spec["$natural"], direction) == 0:
            return direction
    raise bad_value(f"$natural {option} cannot be set to a value other than -1 or 1.")
