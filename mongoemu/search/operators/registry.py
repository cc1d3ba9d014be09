"""The table of operators, and the options that they share: `path`, `score`, `doesNotAffect`.

An operator is parsed without its index, because Atlas reports a malformed one even if the index
does not exist. Parsing gives an `Operator`: a function from the index to a query.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mongoemu.search.definitions.definition import ROOT, is_below
from mongoemu.search.operators.scores import read_score
from mongoemu.search.queries.query import Query
from mongoemu.search.reader import Reader, TextPath
from mongoemu.search.syntax import Fields, Spec, invalid

Operator = Callable[[Reader], Query]

NAMES = """autocomplete compound embeddedDocument equals exists geoShape geoWithin hasAncestor
    hasRoot in knnBeta moreLikeThis near phrase queryString range regex search span term text
    vectorSearch wildcard""".split()  # noqa: SIM905
_MOST_JOINS = 4
_WITH_DOES_NOT_AFFECT = ("compound", "equals", "in", "range")
_OWN_SCORES = {
    "compound": "dismax",
    "embeddedDocument": "embedded",
    "hasAncestor": "embedded",
    "hasRoot": "embedded",
}


@dataclass(frozen=True)
class Place:
    """Where in the request an operator is: in which scope, and how deeply nested."""

    scope: str = ROOT
    joins: int = 0  # the enclosing `embeddedDocument`, `hasAncestor` and `hasRoot` operators
    is_top: bool = False
    unaffected_facets: set[str] = field(default_factory=set)  # collects every `doesNotAffect`

    def inner(self) -> Place:
        return replace(self, is_top=False)

    def joined(self, scope: str) -> Place:
        if self.joins == _MOST_JOINS:
            raise invalid(
                f"Query must contain less than {_MOST_JOINS} occurrences of hasAncestor + "
                "hasRoot + embeddedDocuments."
            )
        return replace(self, scope=scope, joins=self.joins + 1, is_top=False)

    def path(self, spec: Spec) -> str:
        path = spec.string()
        if self.scope != ROOT and not is_below(path, self.scope):
            spec.fail(f"{path} is not a subfield of {self.scope}")
        return path

    def paths(self, fields: Fields) -> list[str]:
        paths = self.text_paths(fields, may_be_wildcard=False)
        if any(each.multi is not None for each in paths):
            fields["path"].fail("multi field not permitted for this operator")
        return [each.path for each in paths]

    def text_paths(self, fields: Fields, may_be_wildcard: bool = True) -> list[TextPath]:
        return [self._text_path(each, may_be_wildcard) for each in fields["path"].one_or_more()]

    def _text_path(self, spec: Spec, may_be_wildcard: bool) -> TextPath:
        if type(spec.value) is str:
            return TextPath(self.path(spec))
        if type(spec.value) is not dict:
            spec.expected("document or string")
        with spec.fields() as fields:
            multi = fields.optional("multi")
            if multi and "." in multi.string():
                multi.fail('cannot contain "."')
            if not may_be_wildcard or not (pattern := fields.optional("wildcard")):
                return TextPath(self.path(fields["value"]), multi.string() if multi else None)
            if "*" not in pattern.string():
                pattern.fail('must contain a "*"')
            if "**" in pattern.string():
                pattern.fail('cannot contain more than 1 "*" next to each other')
            if multi:
                spec.fail("multi cannot be defined along with wildcard")
            return TextPath(self.path(pattern), is_wildcard=True)


Parser = Callable[[Fields, Place], Operator]
_PARSERS: dict[str, Parser] = {}


def operator(name: str) -> Callable[[Parser], Parser]:
    return lambda parser: _PARSERS.setdefault(name, parser)


def read_operator(holder: Fields, name: str, place: Place) -> Operator:
    with holder[name].fields() as fields:
        unscored = _PARSERS[name](fields, place)
        rescore = read_score(fields.optional("score"), place.path, _OWN_SCORES.get(name))
        unaffected = does_not_affect(fields) if name in _WITH_DOES_NOT_AFFECT else []
    place.unaffected_facets.update(unaffected)
    return lambda reader: (
        reader.everything() if reader.facet in unaffected else rescore(unscored(reader), reader)
    )


def read_clause(spec: Spec, place: Place) -> Operator:
    """Parse a document that holds exactly one operator."""
    with spec.fields() as holder:
        return read_operator(holder, holder.exactly_one(*NAMES), place)


def does_not_affect(fields: Fields) -> list[str]:
    names = fields.get("doesNotAffect", []).one_or_more(may_be_empty=True)
    return [name.nonempty_string() for name in names]


def queries_of(fields: Fields) -> list[str]:
    return [each.nonempty_string() for each in fields["query"].one_or_more()]
