"""The `$text` operator: its options, and the terms and phrases of its search string."""

import re
from typing import Any

from mongoemu.query.fields import extracted
from mongoemu.query.filters.nodes import Matcher
from mongoemu.query.text.fields import TextFields
from mongoemu.query.text.languages import before_null, language_named
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document

_OPTIONS = {
    "$search": "string",
    "$language": "string",
    "$caseSensitive": "bool",
    "$diacriticSensitive": "bool",
}
_TOKEN = re.compile(r'(\s*)([-"]|[^-"\s]+)', re.ASCII)


class SearchString:
    """A parsed `$search` string. A hyphen after white space negates up to the next white space."""

    def __init__(self, text: str) -> None:
        self.words: list[str] = []
        self.negated_words: list[str] = []
        self.phrases: list[str] = []
        self.negated_phrases: list[str] = []
        negated, phrase_start = False, None
        for found in _TOKEN.finditer(text.rstrip(" \t\n\r\f\v")):
            token, spaced = found[2], bool(found[1]) or not found.start()
            if token == "-":
                negated = negated or (spaced and phrase_start is None)
            elif token == '"' and phrase_start is not None:
                phrases = self.negated_phrases if negated else self.phrases
                phrases.append(text[phrase_start : found.start(2)])
                phrase_start = None
            elif token == '"':
                negated, phrase_start = negated and not spaced, found.end()
            elif not negated or phrase_start is None:
                negated = negated and not spaced
                (self.negated_words if negated else self.words).append(token)


class TextSearch(Matcher):
    """`$text`. Its matches depend on the text index, so the planner must `bind` it first."""

    operator = "$text"
    is_bound = False

    def __init__(self, spec: Any) -> None:
        _check_options(spec)
        self.text: str = spec["$search"]
        self.language: str = spec.get("$language", "")
        self.case: bool = spec.get("$caseSensitive", False)
        self.diacritics: bool = spec.get("$diacriticSensitive", False)
        self.string = SearchString(self.text)

    def bind(self, fields: TextFields) -> None:
        self.language = self.language or fields.default_language
        language = language_named(self.language)
        if language is None:
            version = f"text index version {fields.version}"
            raise bad_value(f'unsupported language: "{self.language}" for {version}')
        self._fields, self.is_bound = fields, True
        analyzer = fields.analyzer(language, self.case, self.diacritics)
        words = before_null(" ".join(self.string.words))
        self.index_terms = sorted(set(fields.analyzer(language).terms(words)))
        self._terms = set(analyzer.terms(words))
        self._negated_terms = set(analyzer.terms(before_null(" ".join(self.string.negated_words))))

    @property
    def is_answered_by_index(self) -> bool:
        """Whether every document that has one of the index terms matches."""
        return not (self._needs_terms or self.string.phrases or self.string.negated_phrases)

    @property
    def _needs_terms(self) -> bool:
        return self.case or self.diacritics or bool(self._negated_terms)

    def matches(self, document: Document) -> bool:
        if not self.is_bound:
            raise MongoError(17313, "$match with $text is only allowed as the first pipeline stage")
        return self._has_terms(document) and self._has_phrases(document)

    def confirms(self, document: Document) -> bool:
        """`matches`, for a document that is known to have one of the index terms."""
        return (not self._needs_terms or self._has_terms(document)) and self._has_phrases(document)

    def _has_terms(self, document: Document) -> bool:
        terms: set[str] = set()
        for text, language, _ in self._fields.texts(document):
            terms.update(self._fields.analyzer(language, self.case, self.diacritics).stems(text))
        return not terms.isdisjoint(self._terms) and terms.isdisjoint(self._negated_terms)

    def _has_phrases(self, document: Document) -> bool:
        wanted, unwanted = self.string.phrases, self.string.negated_phrases
        if not wanted and not unwanted:
            return True
        found: set[str] = set()
        for text, language, _ in self._fields.texts(document):
            fold = self._fields.analyzer(language, self.case, self.diacritics).fold
            folded = fold(text)
            found.update([phrase for phrase in wanted + unwanted if fold(phrase) in folded])
        return found.issuperset(wanted) and found.isdisjoint(unwanted)

    def parsed(self) -> Document:
        """What explain shows as the `parsedTextQuery`."""
        return {
            "terms": sorted(self._terms),
            "negatedTerms": sorted(self._negated_terms),
            "phrases": self.string.phrases,
            "negatedPhrases": self.string.negated_phrases,
        }

    def serialize(self) -> Document:
        values = (self.text, self.language, self.case, self.diacritics)
        return {"$text": dict(zip(_OPTIONS, values))}


def _check_options(spec: Any) -> None:
    if type(spec) is not dict:
        raise bad_value("$text expects an object")
    if "$search" not in spec:
        raise MongoError(codes.NoSuchKey, 'Missing expected field "$search"')
    for name, wanted in _OPTIONS.items():
        if name in spec:
            extracted(wanted)(spec[name], name)
    if not spec.keys() <= _OPTIONS.keys():
        raise bad_value("extra fields in $text")
