"""Operators that hold other operators: `compound`, and those for embedded documents."""

from mongoemu.search.definitions.definition import ROOT, is_below
from mongoemu.search.operators.registry import (
    NAMES,
    Operator,
    Place,
    does_not_affect,
    operator,
    read_clause,
)
from mongoemu.search.operators.scores import own_score
from mongoemu.search.queries.boolean import Boolean, DisjunctionMax
from mongoemu.search.queries.joins import AGGREGATES, ToChildren, ToParents
from mongoemu.search.queries.query import Query
from mongoemu.search.reader import Reader
from mongoemu.search.syntax import Fields, Spec, invalid

_CLAUSES = ("filter", "must", "mustNot", "should")
_Clause = tuple[Operator, list[str]]  # with the facets that it does not affect


def _clause(spec: Spec, place: Place) -> _Clause:
    clause = read_clause(spec, place)
    holder = spec.fields()
    return clause, does_not_affect(holder[holder.exactly_one(*NAMES)].fields())


def _tie_breaker(fields: Fields, present: list[str]) -> float | None:
    if not (dismax := own_score(fields, "dismax")):
        return None
    if present != ["should"]:
        fields.fail("cannot use dismax when must, mustNot, or filter is present")
    tie_breaker = dismax.get("tieBreakerScore", 1)
    if not 0 <= tie_breaker.number() <= 1:
        tie_breaker.fail("must be within bounds [0.0..1.0]")
    return tie_breaker.number()


@operator("compound")
def _compound(fields: Fields, place: Place) -> Operator:
    present = fields.at_least_one(*_CLAUSES)
    clauses = {
        name: [_clause(each, place.inner()) for each in fields.get(name, []).one_or_more(True)]
        for name in _CLAUSES
    }
    if not any(clauses.values()):
        fields.fail("must have at least one clause")
    tie_breaker = _tie_breaker(fields, present)
    least = fields.get("minimumShouldMatch", 0).integer()
    if fields.optional("minimumShouldMatch") and "should" not in present:
        fields.fail("should clause must not be empty when using minimumShouldMatch")
    if least > len(clauses["should"]):
        fields.fail("minimumShouldMatch cannot be greater than number of should clauses")

    def bind(reader: Reader) -> Query:
        filters, must, must_not, should = (
            [clause(reader) for clause, names in clauses[name] if reader.facet not in names]
            for name in _CLAUSES
        )
        if not (filters or must or should):
            filters = [reader.everything()]
        needed = min(least, len(should))
        if tie_breaker is not None and len(should) > 1:
            should = [DisjunctionMax(should, tie_breaker)]
        return Boolean(must, should, filters, must_not, needed)

    return bind


def _inner_operator(fields: Fields, place: Place) -> Operator:
    inner = read_clause(fields["operator"], place)
    if "moreLikeThis" in fields["operator"].document():
        fields.fail("Operator: moreLikeThis not allowed in embeddedDocument operator")
    return inner


def _require_embedded(reader: Reader, path: str, name: str) -> None:
    if path not in reader.contents.definition.scopes:
        raise invalid(f"{name} requires path '{path}' to be indexed as 'embeddedDocuments'")


@operator("embeddedDocument")
def _embedded_document(fields: Fields, place: Place) -> Operator:
    fields["path"].nonempty_string()
    path = place.path(fields["path"])
    inner = _inner_operator(fields, place.joined(path))
    score = own_score(fields, "embedded")
    aggregate = score.get("aggregate", "sum").choice(*AGGREGATES) if score else "sum"

    def bind(reader: Reader) -> Query:
        _require_embedded(reader, path, "embeddedDocument")
        return ToParents(inner(reader.within(path)), reader.contents, reader.scope, aggregate)

    return bind


def _ancestor_operator(fields: Fields, place: Place, name: str, path: str) -> Operator:
    inner = _inner_operator(fields, place.joined(path))
    if place.scope == ROOT:
        raise invalid(
            f"{name} operator requires embeddedDocument.path, hasAncestor.ancestorPath, or "
            "returnScope.path to be set."
        )

    def bind(reader: Reader) -> Query:
        _require_embedded(reader, path, name)
        if own_score(fields, "embedded"):
            raise invalid("'embedded' score is not allowed for this query type")
        return ToChildren(inner(reader.within(path)), reader.contents, reader.scope, path)

    return bind


@operator("hasAncestor")
def _has_ancestor(fields: Fields, place: Place) -> Operator:
    path = fields["ancestorPath"].string()
    query = _ancestor_operator(fields, place, "hasAncestor", path)
    if not is_below(place.scope, path):
        raise invalid(f"hasAncestor.ancestorPath '{path}' must be a parent of '{place.scope}'")
    return query


@operator("hasRoot")
def _has_root(fields: Fields, place: Place) -> Operator:
    return _ancestor_operator(fields, place, "hasRoot", ROOT)
