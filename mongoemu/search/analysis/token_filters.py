"""Token filters that add, join or remove tokens."""

from collections.abc import Callable, Iterable

from mongoemu.search.analysis.analyzer import (
    MOST_TOKENS,
    Token,
    TokenFilter,
    WordFilter,
    too_many_tokens,
)
from mongoemu.search.analysis.folding import fold, lower
from mongoemu.search.analysis.tokenizers import classifier, gram_spans

LOWERCASE = WordFilter(lower, normalizes=True)
ICU_FOLDING = WordFilter(fold, normalizes=True)
REVERSE = WordFilter(lambda term: term[::-1])
_FILLER = "_"  # stands in a shingle for a word that was dropped
_cjk_classes = classifier({"c": r"[[:Han:][:Hiragana:][:Hangul:][:WB=Katakana:]]"})


def stop_words(words: Iterable[str], ignore_case: bool = False) -> WordFilter:
    key = lower if ignore_case else str
    stopped = frozenset(map(key, words))
    return WordFilter(lambda term: None if key(term) in stopped else term)


def expanding(terms_of: Callable[[str], Iterable[str]]) -> TokenFilter:
    """A filter that replaces each token by any number of terms at the same position."""

    def apply(tokens: list[Token]) -> list[Token]:
        made: list[Token] = []
        for token in tokens:
            rest = token[1:]
            made += [Token(term, *rest) for term in terms_of(token.term)]
            if len(made) > MOST_TOKENS:
                raise too_many_tokens()
        return made

    return apply


def grams(least: int, most: int, from_edge: bool, keep_others: bool) -> TokenFilter:
    def terms_of(term: str) -> list[str]:
        found = [term[start:end] for start, end in gram_spans(len(term), least, most, from_edge)]
        return [*found, term] if keep_others and not least <= len(term) <= most else found

    return expanding(terms_of)


def shingles(least: int, most: int, keep_words: bool) -> TokenFilter:
    def apply(tokens: list[Token]) -> list[Token]:
        if len(tokens) * min(most, len(tokens)) ** 2 > 4 * MOST_TOKENS:
            raise too_many_tokens()
        words: list[Token | None] = []
        previous = -1
        for token in tokens:
            words += [None] * min(token.position - previous - 1, most - 1)
            words.append(token)
            previous = token.position
        made: list[Token] = []
        for at in range(len(words)):
            position = made[-1].position + 1 if made else 0
            for size in [1] * keep_words + list(range(least, min(most, len(words) - at) + 1)):
                window = words[at : at + size]
                if real := [word for word in window if word]:
                    term = " ".join([word.term if word else _FILLER for word in window])
                    length = size if keep_words else size - least + 1
                    made.append(Token(term, position, real[0].start, real[-1].end, length))
        return made

    return apply


def repeat_as_keyword(tokens: list[Token]) -> list[Token]:
    return [token._replace(is_keyword=flag) for token in tokens for flag in (True, False)]


def remove_duplicates(tokens: list[Token]) -> list[Token]:
    firsts: dict[tuple[str, int], Token] = {}
    for token in tokens:
        firsts.setdefault((token.term, token.position), token)
    return list(firsts.values())


def cjk_bigrams(tokens: list[Token]) -> list[Token]:
    """Runs of Chinese, Japanese or Korean characters become overlapping pairs."""
    runs: list[tuple[bool, Token]] = []
    for token in tokens:
        is_cjk = _cjk_classes(token.term[:1]) == "c"
        if is_cjk and runs and runs[-1][0] and (last := runs[-1][1]).end == token.start:
            runs[-1] = True, last._replace(term=last.term + token.term, end=token.end)
        else:
            runs.append((is_cjk, token))
    made: list[Token] = []
    for is_cjk, run in runs:
        if is_cjk and len(run.term) > 1:
            for at in range(len(run.term) - 1):
                start = run.start + at
                made.append(Token(run.term[at : at + 2], len(made), start, start + 2))
        else:
            made.append(run._replace(position=len(made)))
    return made
