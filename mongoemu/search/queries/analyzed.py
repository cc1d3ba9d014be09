"""Makes a query of the tokens that an analyzer finds in a user's text."""

from collections.abc import Callable, Sequence
from itertools import chain, groupby, product
from math import prod

from mongoemu.search.analysis.analyzer import Token
from mongoemu.search.queries.boolean import all_of, any_of, check_clauses
from mongoemu.search.queries.phrases import Phrase, Word, words_of
from mongoemu.search.queries.query import Query
from mongoemu.search.queries.terms import Term
from mongoemu.search.queries.text_fields import TextField
from mongoemu.search.syntax import invalid

Wording = tuple[str, ...]
Stretch = list[Wording]
"""The alternative paths through one part of a token graph: `[("wifi",), ("wi", "fi")]`."""
Combine = Callable[[Sequence[Query]], Query]


def stretches(tokens: list[Token]) -> list[Stretch]:
    """Split a token graph at the positions that no token spans (Lucene's articulation points)."""
    check_clauses(len(tokens))
    found: list[Stretch] = []
    reached: dict[int, Stretch] = {}  # the readings that end at each position
    for position, group in groupby(tokens, lambda token: token.position):
        if reached and max(reached) <= position:
            found.append(reached[max(reached)])
            reached = {}
        before = reached.pop(position, [()])
        for token in group:
            readings = reached.setdefault(position + token.length, [])
            readings += [(*wording, token.term) for wording in before]
            check_clauses(len(readings))
    return [*found, reached[max(reached)]] if reached else found


def has_several_words(stretch: Stretch) -> bool:
    return any(len(wording) > 1 for wording in stretch)


def wordings(parts: list[Stretch]) -> list[Wording]:
    """Every path through the whole token graph."""
    check_clauses(prod(map(len, parts)))
    return [tuple(chain(*choice)) for choice in product(*parts)]


def require_positions(field: TextField) -> None:
    if not field.text.has_positions:
        raise invalid(
            f"field {field.name} not indexed as string with indexOptions=offset or "
            "indexOptions=positions, which is required for phrase queries"
        )


def phrase_of(field: TextField, words: Sequence[Word], slop: int = 0) -> Query:
    if len(words) == 1:
        return Term(field, *words[0].terms)
    require_positions(field)
    return Phrase(field, words, slop)


def exactly(field: TextField, wording: Wording, slop: int = 0) -> Query:
    return phrase_of(field, words_of(wording), slop)


def stretch_query(
    field: TextField, stretch: Stretch, of_wording: Callable[[Wording], Query], choose: Combine
) -> Query:
    if has_several_words(stretch):
        return choose([of_wording(wording) for wording in stretch])
    return Term(field, *chain(*stretch))


def words_query(field: TextField, text: str, combine: Combine) -> Query | None:
    """None if the text has no tokens."""

    def all_terms(wording: Wording) -> Query:
        return all_of([Term(field, term) for term in wording])

    parts = stretches(field.text.search_analyzer.tokens(text))
    queries = [stretch_query(field, stretch, all_terms, any_of) for stretch in parts]
    return combine(queries) if queries else None


def phrase_query(field: TextField, tokens: list[Token], slop: int) -> Query | None:
    if not tokens:
        return None
    if any(token.length > 1 for token in tokens):
        return any_of([exactly(field, wording, slop) for wording in wordings(stretches(tokens))])
    check_clauses(len(tokens))
    groups = groupby(tokens, lambda token: token.position)
    return phrase_of(field, [Word(at, tuple(t.term for t in group)) for at, group in groups], slop)
