"""Nearest-neighbour search: the stage `$vectorSearch`, and `vectorSearch` and `knnBeta`."""

from collections.abc import Callable

import numpy as np

from mongoemu.search.definitions.definition import ROOT, VECTOR_SEARCH, is_below
from mongoemu.search.index.columns import Flags
from mongoemu.search.index.vectors import BITS, Embedding, Vectors, read_embedding
from mongoemu.search.operators.registry import Operator, Place, operator, read_clause
from mongoemu.search.queries.boolean import any_of
from mongoemu.search.queries.joins import ToParents
from mongoemu.search.queries.query import NOTHING, ONE, Query, Scored
from mongoemu.search.reader import Reader
from mongoemu.search.results.ranking import best_first
from mongoemu.search.syntax import Fields, Spec, invalid, needs_hosted_model
from mongoemu_storage.values.types import INT32_MAX

_MOST_CANDIDATES = 10_000
_LONGEST_JAVA_ARRAY = INT32_MAX - 16
_DESCRIPTION = "within the nearest vectors"


def _allowed(reader: Reader, conditions: list[Operator]) -> Flags:
    allowed = reader.current
    for condition in conditions:
        allowed = allowed & reader.flags(condition(reader).run(ONE).slots)
    return allowed


def _scored(
    reader: Reader, path: str, wanted: Embedding, allowed: Flags, count: int | None
) -> Query:
    if not ((field := reader.field(path)) and (vector := field.vector)):
        raise invalid(f"{path} is not indexed as vector")
    if vector.dimensions != len(wanted.numbers):
        raise invalid(
            f"vector field is indexed with {vector.dimensions} dimensions but queried with "
            f"{len(wanted.numbers)}"
        )
    if vector.similarity == "cosine" and not wanted.numbers.any():
        raise invalid("Cosine similarity cannot be calculated against a zero vector.")
    if vector.similarity != "euclidean" and wanted.kind == BITS:
        raise invalid(
            "Binary vectors can only be used with fields indexed with Euclidean similarity but "
            f"indexed similarity is {vector.similarity}"
        )
    vectors = reader.contents.column(Vectors, (reader.scope, path, wanted.kind))
    if not vectors:
        reader.hint(
            f"search index '{reader.name}' holds no {wanted.kind} vector of {vector.dimensions} "
            f"dimensions at '{path}'"
        )
        return NOTHING
    return Scored(*vectors.nearest(wanted.numbers, allowed, count), _DESCRIPTION)


def _best(reader: Reader, query: Query, count: int) -> Query:
    hits = query.run(ONE)
    kept = np.sort(next(best_first(hits, reader.contents, count))[:count])
    return Scored(hits.slots[kept], hits.scores[kept], _DESCRIPTION)


def _query_vector(spec: Spec) -> Embedding:
    wanted = read_embedding(spec.value)
    if not (finite := np.isfinite(wanted.numbers)).all():
        raise invalid(
            "'queryVector' contains a non-finite value (Infinity or NaN) at position "
            f'[{finite.argmin()}]. All values in "queryVector" must be finite.'
        )
    return wanted


class Nearest:
    """The options that the stage and the operator share. `numCandidates` is only checked."""

    def __init__(self, fields: Fields, path: str, read_filter: Callable[[Spec], Operator]) -> None:
        self._path = path
        self._limit = fields["limit"].integer(1)
        is_exact, candidates = fields.flag("exact"), fields.optional("numCandidates")
        if is_exact and candidates:
            fields.fail('"numCandidates" must be omitted when "exact" is set to true')
        if not is_exact and not candidates:
            fields.fail("numCandidates is required for approximate vector search")
        if candidates and candidates.integer(1, _MOST_CANDIDATES) < self._limit:
            fields.fail("limit should be less than or equal to numCandidates")
        self._query = self._read_query(fields)
        self._filters, self._parent_filters = (
            [read_filter(spec)] if (spec := fields.optional(name)) else []
            for name in ("filter", "parentFilter")
        )
        self.returns_stored = fields.flag("returnStoredSource")
        self._score_mode = None
        if nested := fields.optional("nestedOptions"):
            with nested.fields() as options:
                self._score_mode = options.get("scoreMode", "max").choice("avg", "max")
        self._traced = None
        if not is_exact and (explaining := fields.optional("explainOptions")):
            with explaining.fields() as options:
                traced = options.optional("traceDocumentIds")
                self._traced = [each.value for each in traced.array()] if traced else []

    def _read_query(self, fields: Fields) -> Embedding:
        vector, text = fields.optional("queryVector"), fields.optional("query")
        if fields.optional("model") and not text:
            fields.fail("model can only be specified when using 'query' for auto-embedding")
        if bool(vector) == bool(text):
            fields.fail("Exactly one and only one of query and queryVector can be present")
        if vector:
            return _query_vector(vector)
        if type(fields["query"].value) not in (str, dict):
            fields.fail("query must be a string or document")
        raise needs_hosted_model()

    def __call__(self, reader: Reader) -> Query:
        self._check_limits(reader)
        path, limit, definition = self._path, self._limit, reader.contents.definition
        scopes = [scope for scope in definition.scopes if is_below(path, scope)]
        if definition.type != VECTOR_SEARCH or not scopes:
            if self._score_mode:
                raise invalid(
                    '"nestedOptions" requires a vector path within the index\'s nested root, but '
                    f"'{path}' is outside it."
                )
            allowed = _allowed(reader, self._filters + self._parent_filters)
            return _best(reader, _scored(reader, path, self._query, allowed, limit), limit)
        inner = reader.within(scopes[0])
        allowed = _allowed(inner, self._filters).copy()
        children = np.flatnonzero(allowed)
        parents = reader.contents.ancestors(children, ROOT)
        allowed[children] = _allowed(reader, self._parent_filters)[parents]
        scored = _scored(inner, path, self._query, allowed, None)
        aggregate = "mean" if self._score_mode == "avg" else "maximum"
        return _best(reader, ToParents(scored, reader.contents, ROOT, aggregate), limit)

    def _check_limits(self, reader: Reader) -> None:
        if self._limit >= _LONGEST_JAVA_ARRAY:
            raise invalid(f"limit must be less than {_LONGEST_JAVA_ARRAY}")
        if self._traced is not None and not reader.is_explained:
            raise invalid(
                "Query must be run in explain mode, because 'explainOptions' are present."
            )
        if self._traced is not None and (not self._traced or None in self._traced):
            raise invalid('"explainOptions.traceDocumentIds" must list ids other than null')


@operator("vectorSearch")
def _vector_search(fields: Fields, place: Place) -> Operator:
    if not place.is_top:
        fields.fail("vectorSearch is not allowed to be nested")
    path, *others = place.paths(fields)
    if others:
        fields.fail("vectorSearch can have only one field path")
    return Nearest(fields, path, lambda spec: read_clause(spec, place.inner()))


@operator("knnBeta")
def _knn_beta(fields: Fields, place: Place) -> Operator:
    if not place.is_top:
        fields.fail("knnBeta is not allowed to be nested")
    paths, count = place.paths(fields), fields["k"].integer(1, INT32_MAX)
    fields["vector"].array()
    wanted = _query_vector(fields["vector"])
    filters = [read_clause(spec, place.inner())] if (spec := fields.optional("filter")) else []

    def bind(reader: Reader) -> Query:
        allowed = _allowed(reader, filters)
        return any_of(
            [_best(reader, _scored(reader, p, wanted, allowed, count), count) for p in paths]
        )

    return bind
