"""Highlights: the sentences with hits in them, chosen and scored as by Lucene's highlighter."""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mongoemu.search.analysis.analyzer import Token
from mongoemu.search.analysis.tokenizers import classifier
from mongoemu.search.definitions.mappings import Text
from mongoemu.search.operators.registry import Place
from mongoemu.search.queries.query import ONE, HighlightTerms
from mongoemu.search.queries.spans import Span, choices_near
from mongoemu.search.reader import Reader, TextPath
from mongoemu.search.syntax import Spec, invalid
from mongoemu_storage.values.types import Document

_K1, _B, _USUAL_LENGTH = np.float32(1.2), np.float32(0.75), np.float32(87)
_SEPARATOR = "\0"  # between the strings of an array
_classes = classifier(
    {
        "0": r"[\u0000]",
        "P": r"[\u2029]",
        "s": r"[\t\r\f\n\u2028[:Zs:]]",
        "l": "[:Ll:]",
        "L": "[:L:]",
        "d": "[:N:]",
        "!": r"[!?\u3002\uff01\uff1f\u0964\u0965]",
        ".": r"[.\uff0e]",
        '"': r"[\"\']",
        "(": "[[:Ps:][:Pi:]]",
        ")": "[[:Pe:][:Pf:]]",
        ",": "[,]",
    }
)
# Java's sentence boundaries, over the classes above. A full stop ends a sentence before two spaces,
# before one space unless a lower-case letter or a digit follows, and before a quoted word.
_SENTENCE_END = re.compile(
    r'0|P|![!.")]*+s*+P?|\.[.")]*+(?:s{2,}+|s(?=[("]*+[^ld.!0P])|(?=[("]++L))'
)


class _Hit(NamedTuple):
    start: int
    end: int
    term: Hashable  # what was searched for


class _Target(NamedTuple):
    path: TextPath
    text: Text


class Highlight:
    def __init__(self, spec: Spec) -> None:
        with spec.fields() as fields:
            self._paths = Place().text_paths(fields)
            self._most_passages = fields.get("maxNumPassages", 5).integer(1)
            self._most_characters = fields.get("maxCharsToExamine", 500_000).integer(1)

    def targets(self, reader: Reader) -> list[_Target]:
        """The fields to highlight. Build the query first: `autocomplete` has its own field."""
        found = []
        for path in sorted(reader.resolved(self._paths), key=lambda p: (p.path, p.multi or "")):
            field = reader.field(path.path)
            text = field and field.string
            if text and path.multi:
                text = text.multi.get(path.multi)
            searched = reader.state.searched.get(path.path)
            if field and field.autocomplete and searched == {"autocomplete"}:
                text = field.autocomplete.text
            if text and text.is_stored:
                found.append(_Target(path, text))
            elif path in self._paths:
                raise invalid(
                    f'Highlights cannot be generated. Path: "{path.path}" is not stored statically '
                    "or dynamically indexed."
                )
        return found

    def of(
        self, document: Document, scope: str, targets: list[_Target], wanted: list[HighlightTerms]
    ) -> list[Document]:
        highlights = []
        for path, text in targets:
            values = list(_strings(document, path.path[len(scope) + bool(scope) :].split(".")))
            content = _SEPARATOR.join(values)[: self._most_characters]
            # With offsets in the index, Lucene scores hits past `maxCharsToExamine` too.
            is_indexed = text.index_options == "offsets" and not any(w.accepts for w in wanted)
            hits = _hits(_tokens(values, text, math.inf if is_indexed else len(content)), wanted)
            name = {"value": path.path, "multi": path.multi} if path.multi else path.path
            passages = list(_passages(content, hits))
            best = sorted(passages, key=lambda each: (-each[0], -each[1]))[: self._most_passages]
            for score, _, texts in sorted(best, key=lambda each: each[1]):
                highlights.append({"score": score, "path": name, "texts": texts})
        return highlights


def _strings(value: Any, names: list[str]) -> Iterator[str]:
    if type(value) is list:
        for each in value:
            yield from _strings(each, names)
    elif names and type(value) is dict:
        yield from _strings(value.get(names[0]), names[1:])
    elif not names and type(value) is str:
        yield value


def _tokens(values: list[str], text: Text, length: float) -> list[Token]:
    tokens: list[Token] = []
    offset = 0
    for value in values:
        if offset < length:
            base = tokens[-1].position + 1 if tokens else 0
            for term, position, start, end, *_ in text.analyzer.tokens(value):
                if offset + end <= length:
                    tokens.append(Token(term, base + position, offset + start, offset + end))
        offset += len(value) + len(_SEPARATOR)
    return tokens


def _hits(tokens: list[Token], wanted: list[HighlightTerms]) -> list[_Hit]:
    by_term: dict[str, list[Token]] = defaultdict(list)
    for token in tokens:
        by_term[token.term].append(token)
    hits: set[_Hit] = set()
    of_patterns: list[_Hit] = []  # a repeated pattern counts again, a repeated word does not
    for each in wanted:
        if each.accepts:
            found = [token for term in filter(each.accepts, by_term) for token in by_term[term]]
            of_patterns += [_Hit(t.start, t.end, each.terms or each.accepts) for t in found]
            continue
        words = [[t for term in terms for t in by_term.get(term, ())] for terms in each.terms]
        if len(words) > 1:
            spans = [sorted(Span(t.position, t.position + 1) for t in word) for word in words]
            chosen = list(zip(*choices_near(spans, each.width, each.in_order)))
            places = [{span.start for span in choice} for choice in chosen]
            words = [[t for t in word if t.position in at] for word, at in zip(words, places)]
        hits.update(_Hit(token.start, token.end, token.term) for word in words for token in word)
    return sorted((h for h in (*hits, *of_patterns) if h.start < h.end), key=lambda hit: hit[:2])


def _passages(content: str, hits: list[_Hit]) -> Iterator[tuple[float, int, list[Document]]]:
    """The score, start and parts of each sentence with a hit."""
    if not hits:
        return
    edges = {0, len(content)}
    for end in _SENTENCE_END.finditer(_classes(content)):
        edges.update(end.span() if end[0] == "0" else [end.end()])
    bounds = sorted(edges)
    sentences: list[tuple[int, int, list[_Hit]]] = []
    for hit in (each for each in hits if each.end <= len(content)):
        if not sentences or hit.start >= sentences[-1][1]:
            at = bisect_right(bounds, hit.start)
            sentences.append((bounds[at - 1], bounds[at], []))
        sentences[-1][2].append(hit)
    totals = Counter(hit.term for hit in set(hits))
    for start, stop, inside in sentences:
        counts = Counter(hit.term for hit in inside)
        score = _score(len(content), start, stop, [(n, totals[term]) for term, n in counts.items()])
        yield score, start, list(_parts(content, start, stop, inside))


def _score(length: int, start: int, stop: int, counts: list[tuple[int, int]]) -> float:
    """Lucene's PassageScorer: BM25 with sentences as documents, and a bonus for early ones."""
    sentences = float(ONE + np.float32(length) / _USUAL_LENGTH)
    norm = _K1 * ((ONE - _B) + _B * (np.float32(stop - start) / _USUAL_LENGTH))
    total = 0.0
    for here, in_all in counts:
        weight = (_K1 + ONE) * np.float32(math.log(1 + (sentences + 0.5) / (in_all + 0.5)))
        total += float(np.float32(here) / (np.float32(here) + norm) * weight)
    early = ONE + ONE / np.float32(math.log(_USUAL_LENGTH + np.float32(start)))
    return float(np.float32(total * float(early)))


def _parts(content: str, start: int, stop: int, hits: list[_Hit]) -> Iterator[Document]:
    merged: list[list[int]] = []
    for hit in hits:
        if merged and hit.start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], hit.end)
        else:
            merged.append([hit.start, hit.end])
    for first, last in merged:
        if start < first:
            yield {"value": content[start:first], "type": "text"}
        yield {"value": content[first:last], "type": "hit"}
        start = last
    if start < stop:
        yield {"value": content[start:stop], "type": "text"}
