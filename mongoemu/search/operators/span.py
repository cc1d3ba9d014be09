"""The deprecated `span` operator."""

from collections.abc import Callable

from mongoemu.search.operators.registry import Operator, Place, operator, queries_of
from mongoemu.search.operators.scores import read_score
from mongoemu.search.operators.text import TermOptions, fuzzy_query
from mongoemu.search.queries import spans
from mongoemu.search.queries.analyzed import require_positions
from mongoemu.search.queries.boolean import check_clauses
from mongoemu.search.queries.query import Query
from mongoemu.search.queries.spans import Spans
from mongoemu.search.queries.text_fields import TextField
from mongoemu.search.reader import PATTERN_COST, Reader
from mongoemu.search.syntax import Fields, Spec, invalid

_KINDS = ("contains", "first", "near", "or", "subtract", "term")
_Part = Callable[[Reader], Spans]


@operator("span")
def _span(fields: Fields, place: Place) -> Operator:
    kind = fields.exactly_one(*_KINDS)
    fields.refuse_unknown()  # `score` goes inside the span's own operator
    part = _part(fields.spec, place)
    score = fields[kind].fields().optional("score")
    rescore = read_score(score, place.path)

    def bind(reader: Reader) -> Query:
        if score and "value" not in (score.value.get("boost") or {}):
            raise invalid("Only 'boost' score is allowed for a span query")
        return rescore(part(reader), reader)

    return bind


def _part(spec: Spec, place: Place) -> _Part:
    with spec.fields() as holder, holder[kind := holder.exactly_one(*_KINDS)].fields() as fields:
        read_score(fields.optional("score"), place.path)  # only the outermost has any effect
        match kind:
            case "term":
                return _term(fields, place)
            case "first":
                inner = _part(fields["operator"], place)
                end = fields.get("endPositionLte", 3).integer(1)
                return lambda reader: spans.first(inner(reader), end)
            case "subtract":
                include, exclude = _part(fields["include"], place), _part(fields["exclude"], place)
                return lambda reader: spans.subtract(include(reader), exclude(reader))
            case "contains":
                big, little = _part(fields["big"], place), _part(fields["little"], place)
                is_outer = fields["spanToReturn"].choice("inner", "outer") == "outer"
                return lambda reader: spans.containing(big(reader), little(reader), is_outer)
        parts = [_part(each, place) for each in fields["clauses"].array()]
        check_clauses(len(parts))
        if kind == "or":
            return lambda reader: spans.either([part(reader) for part in parts])
        slop, in_order = fields.get("slop", 0).integer(), fields.flag("inOrder")
        return lambda reader: spans.near([part(reader) for part in parts], slop, in_order)


def _term(fields: Fields, place: Place) -> _Part:
    paths, texts = place.text_paths(fields, may_be_wildcard=False), queries_of(fields)
    options = TermOptions(fields)

    def of_text(reader: Reader, field: TextField, text: str) -> Spans:
        require_positions(field)
        terms = [term := field.text.search_analyzer.normalize(text)]
        if options.fuzziness:
            terms = fuzzy_query(reader, field, term, options.fuzziness).terms
        elif accepts := options.pattern(reader, term):
            reader.spend_on_terms(field, PATTERN_COST)
            terms = list(filter(accepts, field.terms))
            check_clauses(len(terms))
        return spans.of_terms(field, terms)

    return lambda reader: spans.either(
        [of_text(reader, field, text) for text in texts for field in reader.text_fields(paths)]
    )
