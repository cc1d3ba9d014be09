"""Synonym mappings, and the queries of `text` and `phrase` that use them."""

from collections.abc import Iterable
from functools import partial

from mongoemu.search.analysis.analyzer import Analyzer
from mongoemu.search.queries import analyzed
from mongoemu.search.queries.analyzed import Combine, Stretch, Wording
from mongoemu.search.queries.boolean import Boolean, DisjunctionMax, any_of, check_clauses
from mongoemu.search.queries.phrases import Word, Wordings
from mongoemu.search.queries.query import Boosted, Query
from mongoemu.search.queries.terms import Term
from mongoemu.search.queries.text_fields import TextField
from mongoemu.search.syntax import Spec, invalid
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

_EXACT_BOOST = 2
_TIE_BREAKER = 0.1


class Synonyms:
    def __init__(self, analyzer: Analyzer, documents: Iterable[Document]) -> None:
        self.analyzer = analyzer
        self._synonyms: dict[Wording, dict[Wording, None]] = {}
        for document in documents:
            try:
                self._add(document)
            except MongoError as error:
                which = render(document.get("_id"))
                raise invalid(f"invalid synonym document {which}: {error.message}") from None
        self._longest = max(map(len, self._synonyms), default=0)

    def _add(self, document: Document) -> None:
        fields = Spec(document).fields()
        is_explicit = fields["mappingType"].choice("equivalent", "explicit") == "explicit"
        synonyms = dict.fromkeys(map(self._wording, fields["synonyms"].array()))
        for wording in map(self._wording, fields["input"].array()) if is_explicit else synonyms:
            self._synonyms.setdefault(wording, {}).update(synonyms)

    def _wording(self, spec: Spec) -> Wording:
        tokens = self.analyzer.tokens(spec.nonblank_string())
        if not tokens or any(token.position != at for at, token in enumerate(tokens)):
            spec.fail("must not have words that the analyzer removes, such as stop words")
        return tuple(token.term for token in tokens)

    def _read(self, text: str) -> list[tuple[int, Stretch]]:
        """The text's parts, with positions and synonyms. The longest match in a mapping wins."""
        tokens = self.analyzer.tokens(text)
        check_clauses(len(tokens))
        found, at = [], 0
        while at < len(tokens):
            ahead = tuple(token.term for token in tokens[at : at + max(1, self._longest)])
            while len(ahead) > 1 and ahead not in self._synonyms:
                ahead = ahead[:-1]
            found.append((tokens[at].position, [*self._synonyms.get(ahead, ()), ahead]))
            at += len(ahead)
        return found

    def words_query(self, field: TextField, text: str, combine: Combine) -> Query | None:
        parts = [stretch for _, stretch in self._read(text)]
        if (exact := analyzed.words_query(field, text, combine)) is None:
            return None
        if len(parts) == 1 and len(parts[0]) == 1:
            return exact
        best = partial(DisjunctionMax, tie_breaker=_TIE_BREAKER)
        phrase = partial(analyzed.exactly, field)
        wider = combine([analyzed.stretch_query(field, part, phrase, best) for part in parts])
        return Boolean(should=[wider, Boosted(exact, _EXACT_BOOST)])

    def phrase_query(self, field: TextField, text: str, slop: int) -> Query | None:
        placed = self._read(text)
        parts = [stretch for _, stretch in placed]
        exact = analyzed.phrase_query(field, self.analyzer.tokens(text), slop)
        if exact is None or all(len(part) == 1 for part in parts):
            return exact
        if any(map(analyzed.has_several_words, parts)):
            wider = any_of([analyzed.exactly(field, w, slop) for w in analyzed.wordings(parts)])
        else:
            words = [Word(at, tuple(wording[0] for wording in part)) for at, part in placed]
            wider = analyzed.phrase_of(field, words, slop)
        return Boolean(should=[wider, Boosted(exact, _EXACT_BOOST)])

    def wordings_query(self, field: TextField, text: str) -> Query | None:
        """Without `matchCriteria`, `text` looks for its words next to each other."""
        if not self._synonyms:
            return analyzed.words_query(field, text, any_of)
        if not (parts := [stretch for _, stretch in self._read(text)]):
            raise invalid("query analyzed to zero tokens; query must contain non stop words")
        if any(map(analyzed.has_several_words, parts)):
            return Wordings(field, analyzed.wordings(parts))
        choices = [tuple(dict.fromkeys(wording[0] for wording in part)) for part in parts]
        if len(choices) == 1:
            return any_of([Term(field, term) for term in choices[0]])
        return analyzed.phrase_of(field, [Word(at, terms) for at, terms in enumerate(choices)])
