"""The operators on strings: `text`, `phrase`, `autocomplete`, `regex` and their like."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from mongoemu.search.analysis.built_in import KEYWORD
from mongoemu.search.operators.registry import Operator, Place, operator, queries_of
from mongoemu.search.queries import patterns
from mongoemu.search.queries.analyzed import phrase_query, words_query
from mongoemu.search.queries.boolean import Boolean, all_of, any_of, check_clauses
from mongoemu.search.queries.query import HighlightTerms, Query
from mongoemu.search.queries.synonyms import Synonyms
from mongoemu.search.queries.terms import Fuzziness, Fuzzy, Term, any_term
from mongoemu.search.queries.text_fields import TextField
from mongoemu.search.reader import PATTERN_COST, Reader, TextPath
from mongoemu.search.syntax import Fields, Spec, invalid
from mongoemu_storage.values.errors import unsupported

_Build = Callable[[Reader, TextField, str], Query | None]
_MOST_LIKE_TERMS = 25


def _each_pair(fields: Fields, place: Place, build: _Build) -> Operator:
    """An operator that matches if any of its `query` strings matches in any of its paths."""
    paths, texts = place.text_paths(fields), queries_of(fields)

    def bind(reader: Reader) -> Query:
        targets = reader.text_fields(paths)
        check_clauses(len(targets) * len(texts))
        queries: list[Query] = []
        size = 0
        for text in texts:
            for query in filter(None, (build(reader, field, text) for field in targets)):
                queries.append(query)
                check_clauses(size := size + query.size)
        return any_of(queries)

    return bind


def _fuzziness(spec: Spec | None) -> Fuzziness | None:
    if spec is None:
        return None
    with spec.fields() as fields:
        edits = fields.get("maxEdits", 2)
        if edits.integer() not in (1, 2):
            edits.fail("must be either 1 or 2")
        prefix = fields.get("prefixLength", 0).integer()
        return Fuzziness(edits.integer(), prefix, fields.get("maxExpansions", 50).integer(1, 1000))


def fuzzy_query(reader: Reader, field: TextField, term: str, fuzziness: Fuzziness) -> Fuzzy:
    reader.spend_on_terms(field)
    return Fuzzy(field, term, fuzziness)


def pattern_query(
    reader: Reader, field: TextField, accepts: patterns.Accepts, description: str
) -> Query:
    reader.spend_on_terms(field, PATTERN_COST)
    terms = list(filter(accepts, field.terms))
    return any_term(field, terms, description, HighlightTerms(accepts=accepts))


def wildcard_of(reader: Reader, pattern: str) -> patterns.Accepts:
    return patterns.wildcard(pattern, reader.state.automaton)


def regex_of(reader: Reader, pattern: str) -> patterns.Accepts:
    try:
        return patterns.regex(pattern, reader.state.automaton)
    except patterns.UnknownEscape as escape:
        reader.hint(f"Lucene's regular expressions have no \\{escape}")
        return lambda _: False


def _synonyms(reader: Reader, field: TextField, name: str) -> Synonyms:
    synonyms = reader.synonyms(name)
    own, other = synonyms.analyzer.name, field.text.search_analyzer.name
    if own != other:
        raise invalid(
            f'synonym mapping "{name}" is only allowed with {own} analyzer, field {field.name} is '
            f"analyzed with {other} analyzer"
        )
    return synonyms


@operator("text")
def _text(fields: Fields, place: Place) -> Operator:
    fields.at_most_one("fuzzy", "synonyms")
    fuzziness = _fuzziness(fields.optional("fuzzy"))
    mapping = fields.name("synonyms")
    criteria = (given := fields.optional("matchCriteria")) and given.choice("all", "any")
    combine = all_of if criteria == "all" else any_of

    def build(reader: Reader, field: TextField, text: str) -> Query | None:
        if fuzziness:
            tokens = field.text.search_analyzer.tokens(text)
            check_clauses(len(tokens))
            return combine([fuzzy_query(reader, field, token.term, fuzziness) for token in tokens])
        if mapping and criteria:
            return _synonyms(reader, field, mapping).words_query(field, text, combine)
        if mapping:
            return _synonyms(reader, field, mapping).wordings_query(field, text)
        return words_query(field, text, combine)

    return _each_pair(fields, place, build)


@operator("phrase")
def _phrase(fields: Fields, place: Place) -> Operator:
    slop = fields.get("slop", 0).integer()
    mapping = fields.name("synonyms")

    def build(reader: Reader, field: TextField, text: str) -> Query | None:
        if mapping:
            return _synonyms(reader, field, mapping).phrase_query(field, text, slop)
        return phrase_query(field, field.text.search_analyzer.tokens(text), slop)

    return _each_pair(fields, place, build)


def _of_pattern(fields: Fields, place: Place, is_regex: bool) -> Operator:
    allows_analyzed = fields.flag("allowAnalyzedField")

    def build(reader: Reader, field: TextField, text: str) -> Query:
        analyzer = field.text.search_analyzer
        if analyzer.name != KEYWORD and not allows_analyzed:
            raise invalid(
                f"Field {field.name.partition('/')[2]} is analyzed. Use a keyword analyzed field "
                "or set allowAnalyzedField to true."
            )
        text = analyzer.normalize(text)
        if is_regex:
            return pattern_query(reader, field, regex_of(reader, text), f"/{text}/")
        return pattern_query(reader, field, wildcard_of(reader, text), text)

    return _each_pair(fields, place, build)


@operator("regex")
def _regex(fields: Fields, place: Place) -> Operator:
    return _of_pattern(fields, place, is_regex=True)


@operator("wildcard")
def _wildcard(fields: Fields, place: Place) -> Operator:
    return _of_pattern(fields, place, is_regex=False)


class TermOptions:
    """The options of the deprecated `term` operator, which `span` has too."""

    def __init__(self, fields: Fields) -> None:
        self.fuzziness = None
        if fuzzy := fields.optional("fuzzy"):
            with fuzzy.fields() as given:
                self.fuzziness = Fuzziness(
                    given.get("maxEdits", 2).integer(0, 2),
                    given.get("prefixLength", 0).integer(),
                    given.get("maxExpansions", 256).integer(1),
                )
        self._kinds = [name for name in ("prefix", "regex", "wildcard") if fields.flag(name)]
        if len(self._kinds) + bool(fuzzy) > 1:
            fields.fail("only one of [fuzzy, prefix, regex, wildcard] may be present")

    def pattern(self, reader: Reader, term: str) -> patterns.Accepts | None:
        match self._kinds:
            case ["prefix"]:
                return lambda other: other.startswith(term)
            case ["regex"]:
                return regex_of(reader, term)
            case ["wildcard"]:
                return wildcard_of(reader, term)
        return None


@operator("term")
def _term(fields: Fields, place: Place) -> Operator:
    place.text_paths(fields, may_be_wildcard=False)
    options = TermOptions(fields)

    def build(reader: Reader, field: TextField, text: str) -> Query:
        term = field.text.search_analyzer.normalize(text)
        if options.fuzziness:
            return fuzzy_query(reader, field, term, options.fuzziness)
        accepts = options.pattern(reader, term)
        return pattern_query(reader, field, accepts, term) if accepts else Term(field, term)

    return _each_pair(fields, place, build)


@operator("search")
def _search(fields: Fields, place: Place) -> Operator:
    place.text_paths(fields, may_be_wildcard=False)
    queries_of(fields)
    raise unsupported("the deprecated operator `search` of $search: use `text` or `phrase`")


@operator("autocomplete")
def _autocomplete(fields: Fields, place: Place) -> Operator:
    path, texts = place.path(fields["path"]), queries_of(fields)
    fuzziness = _fuzziness(fields.optional("fuzzy"))
    in_order = fields.get("tokenOrder", "any").choice("any", "sequential") == "sequential"

    def gram_query(reader: Reader, field: TextField, gram: str) -> Query:
        if not fuzziness or len(gram) <= fuzziness.prefix:
            return Term(field, gram)
        reader.spend_on_terms(field)
        near = [term for term, _ in fuzziness.near(gram, list(field.terms))]
        return any_term(field, near, f"{gram}~{fuzziness.edits}", fuzziness.highlight_terms(gram))

    def whole_words(field: TextField, text: str) -> Query | None:
        if in_order:
            return phrase_query(field, field.text.search_analyzer.tokens(text), 0)
        return words_query(field, text, any_of)

    def bind(reader: Reader) -> Query:
        mapped = reader.field(path)
        if not (mapped and (autocomplete := mapped.autocomplete)):
            raise invalid(f"autocomplete index field definition not present at path {path}")
        if fuzziness and fuzziness.prefix > autocomplete.most:
            raise invalid(
                "minimum fuzzy prefix length must be less than the maximum indexed token length"
            )
        words = (
            [] if in_order else [t.term for text in texts for t in autocomplete.base.tokens(text)]
        )
        grams = dict.fromkeys(map(autocomplete.gram, words + texts))
        check_clauses(len(grams))
        field = reader.indexed_text(path, "autocomplete", autocomplete.text)
        partial_words = any_of([gram_query(reader, field, gram) for gram in grams])
        if not mapped.string:
            return partial_words
        # Where the path is indexed as a string too, whole words score higher.
        strings = reader.indexed_text(path, "string", mapped.string, is_searched=False)
        exact = any_of(list(filter(None, (whole_words(strings, text) for text in texts))))
        return Boolean(must=[partial_words], should=[exact])

    return bind


def _strings(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if type(value) is str:
        yield path, value
    elif type(value) is dict:
        for name, each in value.items():
            yield from _strings(each, f"{path}.{name}" if path else name)
    elif type(value) is list:
        for each in value:
            yield from _strings(each, path)


@operator("moreLikeThis")
def _more_like_this(fields: Fields, _: Place) -> Operator:
    examples = [each.document() for each in fields["like"].one_or_more()]

    def bind(reader: Reader) -> Query:
        counts: Counter[tuple[TextField, str]] = Counter()
        for path, text in _strings(examples, ""):
            if (mapped := reader.field(path)) and mapped.string:
                for multi in (None, *mapped.string.multi):
                    field = reader.text_field(TextPath(path, multi))
                    terms = field.text.search_analyzer.terms(text)[0]
                    counts.update((field, term) for term in terms)
        total = int(reader.current.sum())
        weights = {
            (field, term): count * (1 + math.log((total + 1) / (frequency + 1)))
            for (field, term), count in counts.items()
            if (frequency := field.document_frequency(term)) >= 2
        }
        best = sorted(weights, key=lambda pair: (-weights[pair], pair[1]))[:_MOST_LIKE_TERMS]
        return any_of([Term(*pair) for pair in best])

    return bind
