"""The requests that mongod hands to mongot: those of `$search`, `$searchMeta`, `$vectorSearch`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from bson import Int64

from mongoemu.search.definitions.definition import ROOT, SEARCH, VECTOR_SEARCH
from mongoemu.search.definitions.sort_keys import BY_SCORE, sort_keys
from mongoemu.search.definitions.stored_source import StoredSource
from mongoemu.search.index.columns import Slots
from mongoemu.search.operators.registry import NAMES, Operator, Place, read_clause, read_operator
from mongoemu.search.operators.vector_filters import read_filter
from mongoemu.search.operators.vectors import Nearest
from mongoemu.search.queries.query import ONE, Hits, Query
from mongoemu.search.reader import Reader
from mongoemu.search.results import ranking
from mongoemu.search.results.facets import Facet, read_facet
from mongoemu.search.results.highlights import Highlight
from mongoemu.search.syntax import Fields, Spec, invalid
from mongoemu_storage.values.errors import unsupported
from mongoemu_storage.values.types import Document

_FIRST_BATCH = 32
_LARGEST_BATCH = 512


class Found(NamedTuple):
    record_id: int
    stored: Document | None  # with `returnStoredSource`, the document as the index stores it
    metadata: Document  # by the names that `$meta` takes


@dataclass
class Answer:
    """The hits of a search. Later writes to the index do not affect `batches`."""

    batches: Iterator[list[Found]]
    meta: Document | None = None  # `$$SEARCH_META`


def _read_node_preference(fields: Fields) -> None:
    if preference := fields.optional("searchNodePreference"):
        preference.fields()["key"].nonempty_string()


def _require_type(reader: Reader, kind: str) -> None:
    if (actual := reader.contents.definition.type) != kind:
        raise invalid(f"Cannot execute ${kind} over {actual} index '{reader.name}'")


def _stored_source(reader: Reader) -> StoredSource:
    if stored := reader.contents.definition.scopes[reader.scope].stored:
        return stored
    raise invalid("storedSource is not configured for this index.")


def _run(operator: Operator, reader: Reader) -> tuple[Query, Hits]:
    with np.errstate(all="ignore"):  # Java's floats overflow silently
        query = operator(reader)
        hits = query.run(ONE)
    hits.scores = np.nan_to_num(hits.scores, posinf=np.inf) + np.float32(0)  # and -0 becomes 0
    return query, hits


def _batches(groups: Iterator[Slots]) -> Iterator[list[int]]:
    size = _FIRST_BATCH
    for group in groups:
        at = 0
        while at < len(group):
            yield group[at : at + size].tolist()
            at, size = at + size, min(2 * size, _LARGEST_BATCH)


class VectorRequest:
    def __init__(self, spec: Document) -> None:
        fields = Spec(spec).fields()  # mongot ignores unknown fields here
        _read_node_preference(fields)
        self.index = fields["index"].nonempty_string()
        self._nearest = Nearest(fields, fields["path"].string(), read_filter)

    def answer(self, reader: Reader) -> Answer:
        _require_type(reader, VECTOR_SEARCH)
        if self._nearest.returns_stored:
            _stored_source(reader)  # only checked: mongod still fetches whole documents
        contents, hits = reader.contents, _run(self._nearest, reader)[1]
        order = next(ranking.best_first(hits, contents, len(hits.slots)))
        slots, scores = hits.slots[order], hits.scores[order].tolist()
        found = [
            Found(record_id, None, {"vectorSearchScore": score})
            for record_id, score in zip(contents.record_ids(slots).tolist(), scores)
        ]
        return Answer(iter([found]))


class SearchRequest:
    def __init__(self, spec: Document, counts_only: bool = False) -> None:
        with Spec(spec).fields() as fields:
            self._scope = ROOT
            if scope := fields.optional("returnScope"):
                with scope.fields() as given:
                    self._scope = given["path"].nonempty_string()
            self._facets: dict[str, Facet] = {}
            self._unaffected_facets: set[str] = set()
            self._operator = self._read_operator(fields)
            self.index = fields.get("index", "default").nonempty_string()
            with fields.get("count", {}).fields() as count:
                self._count = count.get("type", "lowerBound").choice("lowerBound", "total")
                count.get("threshold", 1000).integer()  # the count here is always exact
            self._read_results(fields, counts_only)
            _read_node_preference(fields)
            fields.flag("concurrent")
            if tracking := fields.optional("tracking"):
                with tracking.fields() as given:
                    given["searchTerms"].string()

    def _read_operator(self, fields: Fields) -> Operator:
        name, collector = fields.at_most_one(*NAMES), fields.optional("facet")
        if name and collector:
            fields.fail("Top-level operator is not allowed to be used with collector")
        if name == "vectorSearch":
            for option in ("sort", "searchAfter", "searchBefore", "highlight", "tracking"):
                if fields.optional(option):
                    fields.fail(f"{option} is not supported with the 'vectorSearch' operator.")
        if name:
            return read_operator(fields, name, Place(self._scope, is_top=True))
        if not collector:
            operators = ", ".join(NAMES)
            fields.fail(
                f"Query should contain either an operator [{operators}] or a collector [facet]"
            )
        with collector.fields() as given:
            self._facets = {
                key: read_facet(each) for key, each in given["facets"].entries().items()
            }
            if not self._facets:
                given["facets"].fail("cannot be empty")
            inner = given.optional("operator")
            place = Place(self._scope, unaffected_facets=self._unaffected_facets)
            return read_clause(inner, place) if inner else Reader.everything

    def _read_results(self, fields: Fields, counts_only: bool) -> None:
        if fields.optional("sortBetaV1"):
            raise unsupported("sortBetaV1 in $search: use sort")
        self._sort = sort_keys(sort) if (sort := fields.optional("sort")) else None
        self._direction = fields.at_most_one("searchAfter", "searchBefore")
        self._token = ranking.read_token(fields[self._direction]) if self._direction else None
        self._highlight = Highlight(given) if (given := fields.optional("highlight")) else None
        self._returns_stored = fields.flag("returnStoredSource")
        self._has_details = fields.flag("scoreDetails")
        if self._scope != ROOT and not self._returns_stored and not counts_only:
            fields.fail("Set returnStoredSource to true if returnScope is non-empty")

    def _scoped(self, reader: Reader) -> Reader:
        _require_type(reader, SEARCH)
        mapping = reader.contents.definition.scopes.get(self._scope)
        if self._scope != ROOT and not (mapping and mapping.stored):
            raise invalid(
                f"returnScope path '{self._scope}' must be indexed as embeddedDocument with a "
                "non-empty storedSource definition"
            )
        return reader.within(self._scope)

    def meta(self, reader: Reader) -> Document:
        reader = self._scoped(reader)
        if self._returns_stored:
            _stored_source(reader)
        return self._meta(reader, _run(self._operator, reader)[1])

    def _meta(self, reader: Reader, hits: Hits) -> Document:
        meta: Document = {"count": {self._count: Int64(len(hits.slots))}}
        for name, facet in self._facets.items():
            if self._unaffected_facets:  # each facet then has hits of its own
                reader = replace(reader, facet=name)
                hits = _run(self._operator, reader)[1]
            buckets = facet(reader, reader.flags(hits.slots))
            meta.setdefault("facet", {})[name] = {"buckets": buckets}
        return meta

    def answer(self, reader: Reader, wanted: Collection[str]) -> Answer:
        """`wanted` names the `$meta` values that the pipeline reads."""
        reader = self._scoped(reader)
        stored = _stored_source(reader) if self._returns_stored else None
        query, hits = _run(self._operator, reader)
        contents, highlight, keys = reader.contents, self._highlight, self._sort or [BY_SCORE]
        targets = highlight.targets(reader) if highlight else []
        terms = list(query.highlight_terms()) if highlight else []
        has_tokens = "searchSequenceToken" in wanted
        order = (
            ranking.Order(hits, reader, keys) if self._sort or self._token or has_tokens else None
        )
        if order and self._token:
            groups = iter([order.page(self._token, after=self._direction == "searchAfter")])
        elif order and self._sort:
            groups = iter([order.indexes()])
        else:
            groups = ranking.best_first(hits, contents, _FIRST_BATCH)
        ids = contents.record_ids(hits.slots)
        sources = (
            [contents.documents[at] for at in hits.slots.tolist()] if stored or highlight else []
        )
        root_ids = []
        if self._scope != ROOT:
            roots = contents.ancestors(hits.slots, ROOT).tolist()
            root_ids = [contents.documents[slot].get("_id") for slot in roots]

        def found(at: int) -> Found:
            metadata: dict[str, Any] = {"searchScore": float(hits.scores[at])}
            if highlight and "searchHighlights" in wanted:
                metadata["searchHighlights"] = highlight.of(
                    sources[at], self._scope, targets, terms
                )
            if root_ids:
                metadata["searchRootDocumentId"] = root_ids[at]
            if self._has_details:
                metadata["searchScoreDetails"] = hits.describe(at)
            if order and has_tokens:
                metadata["searchSequenceToken"] = order.position(at).token()
            return Found(int(ids[at]), stored.of(sources[at]) if stored else None, metadata)

        batches = (list(map(found, batch)) for batch in _batches(groups))
        return Answer(batches, self._meta(reader, hits))
