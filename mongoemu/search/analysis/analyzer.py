"""An analyzer: character filters, then a tokenizer, then token filters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mongoemu.query.text.characters import Memo
from mongoemu_storage.values.errors import MongoError, unsupported

MOST_TOKENS = 2**22
_LONGEST_TERM_BYTES = 32766
_DROPPED = "\ud800"  # stands for a removed term; no valid text has a lone surrogate
_REMEMBERED_WORDS = 50_000


class Token(NamedTuple):
    term: str
    position: int
    start: int  # in the text
    end: int
    length: int = 1  # how many positions it spans
    is_keyword: bool = False  # stemmers leave keywords alone


Span = tuple[int, int]
CharFilter = Callable[[str], tuple[str, list[Span]]]
"""Returns the new text, and for each of its characters the span of the old text that made it."""


class Tokenizer:
    def __init__(self, spans: Callable[[str], list[Span]]) -> None:
        self.spans = spans  # finds the start and end of each word

    def words(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.spans(text)]


@dataclass(frozen=True)
class WordFilter:
    """A token filter that maps each term on its own. A result of None drops the token."""

    change: Callable[[str], str | None]
    normalizes: bool = False  # see `Analyzer.normalize`
    stems: bool = False

    def __call__(self, tokens: list[Token]) -> list[Token]:
        kept = []
        for token in tokens:
            term = token.term if self.stems and token.is_keyword else self.change(token.term)
            if term is not None:
                kept.append(token if term == token.term else Token(term, *token[1:]))
        return kept


TokenFilter = Callable[[list[Token]], list[Token]]


def too_many_tokens() -> MongoError:
    return unsupported(f"text that gives a search index more than {MOST_TOKENS} tokens")


def _unless_too_long(term: str) -> str | None:
    fits = len(term) <= _LONGEST_TERM_BYTES // 4 or len(term.encode()) <= _LONGEST_TERM_BYTES
    return term if fits else None


class Analyzer:
    def __init__(
        self,
        name: str,
        tokenizer: Tokenizer,
        filters: Sequence[TokenFilter] = (),
        char_filters: Sequence[CharFilter] = (),
    ) -> None:
        self.name = name
        self._tokenizer = tokenizer
        self._filters: list[TokenFilter] = [*filters, WordFilter(_unless_too_long)]
        self._char_filters = char_filters
        self._word_filters = [each for each in self._filters if isinstance(each, WordFilter)]
        self._is_wordwise = len(self._word_filters) == len(self._filters) and not char_filters
        self._terms = Memo(self._term, _REMEMBERED_WORDS)

    def tokens(self, text: str) -> list[Token]:
        return self._filtered(*self._tokenized(text))

    def terms(self, text: str) -> tuple[list[str], Sequence[int], int]:
        """What an index needs: the terms, their positions, and the position after the text."""
        if not self._is_wordwise:
            filtered, spans, origins = self._tokenized(text)
            tokens = self._filtered(filtered, spans, origins)
            positions = [token.position for token in tokens]
            end = max(len(spans), positions[-1] + 1 if positions else 0)
            return [token.term for token in tokens], positions, end
        words = self._tokenizer.words(text)
        # A single word may be a whole `keyword` text, which is not worth caching.
        terms = list(map(self._terms.__getitem__ if len(words) > 1 else self._term, words))
        if _DROPPED not in terms:
            return terms, range(len(terms)), len(terms)
        positions = [at for at, term in enumerate(terms) if term != _DROPPED]
        return [terms[at] for at in positions], positions, len(terms)

    def normalize(self, text: str) -> str:
        """Apply only the filters such as `lowercase`, as Lucene does to a pattern or a prefix."""
        for each in self._word_filters:
            if each.normalizes:
                text = each.change(text) or ""
        return text

    def followed_by(self, filters: Sequence[TokenFilter]) -> "Analyzer":
        return Analyzer(self.name, self._tokenizer, [*self._filters, *filters], self._char_filters)

    def _term(self, word: str) -> str:
        for each in self._word_filters:
            if (changed := each.change(word)) is None:
                return _DROPPED
            word = changed
        return word

    def _tokenized(self, text: str) -> tuple[str, list[Span], list[list[Span]]]:
        origins = []
        for char_filter in self._char_filters:
            text, origin = char_filter(text)
            origins.append(origin)
        return text, self._tokenizer.spans(text), origins

    def _filtered(self, text: str, spans: list[Span], origins: list[list[Span]]) -> list[Token]:
        tokens = []
        for position, (start, end) in enumerate(spans):
            term = text[start:end]
            for origin in reversed(origins) if term else ():
                start, end = origin[start][0], origin[end - 1][1]
            tokens.append(Token(term, position, start, end))
        for each in self._filters:
            tokens = each(tokens)
        return tokens
