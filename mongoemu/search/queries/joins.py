"""Lucene's block joins, between documents and the documents embedded in them."""

import numpy as np

from mongoemu.search.index.columns import starts_of_runs
from mongoemu.search.index.contents import Contents
from mongoemu.search.queries.query import Boost, Hits, Query, detail
from mongoemu_storage.values.types import Document

AGGREGATES = ("maximum", "mean", "minimum", "sum")
_REDUCERS = {"maximum": np.maximum, "minimum": np.minimum}


class ToParents(Query):
    """The documents of `scope` that have matching embedded documents."""

    def __init__(self, children: Query, contents: Contents, scope: str, aggregate: str) -> None:
        self._children = children
        self._contents = contents
        self._scope = scope
        self._aggregate = aggregate
        self.size = children.size

    def run(self, boost: Boost) -> Hits:
        children = self._children.run(boost)
        parents = self._contents.ancestors(children.slots, self._scope)
        starts = starts_of_runs(parents)
        counts = np.diff(starts, append=len(parents))
        reducer = _REDUCERS.get(self._aggregate, np.add)
        totals = reducer.reduceat(children.scores.astype(np.float64), starts)
        scores = (totals / counts if self._aggregate == "mean" else totals).astype(np.float32)

        def describe(at: int) -> Document:
            first, count = int(starts[at]), int(counts[at])
            best = first + int(children.scores[first : first + count].argmax())
            description = f"Score based on {count} child docs, best match:"
            return detail(scores[at], description, children.describe(best))

        return Hits(parents[starts], scores, describe)


class ToChildren(Query):
    """The embedded documents of `scope` whose ancestor in the scope `above` matches."""

    def __init__(self, ancestors: Query, contents: Contents, scope: str, above: str) -> None:
        self._ancestors = ancestors
        self._contents = contents
        self._scopes = scope, above
        self.size = ancestors.size

    def run(self, boost: Boost) -> Hits:
        (scope, above), matching = self._scopes, self._ancestors.run(boost)
        children = np.flatnonzero(self._contents.in_scope(scope))
        ancestors = self._contents.ancestors(children, above)
        found = np.isin(ancestors, matching.slots)
        places = np.searchsorted(matching.slots, ancestors[found])
        scores = matching.scores[places] + boost  # mongot's clause for the scope scores too

        def describe(at: int) -> Document:
            parent = matching.describe(places[at])
            return detail(scores[at], "Score based on parent document", parent)

        return Hits(children[found], scores, describe)
