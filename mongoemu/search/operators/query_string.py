"""The `queryString` operator, in the syntax of Lucene's classic query parser."""

import re
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from mongoemu.search.operators.registry import Operator, Place, operator
from mongoemu.search.operators.text import fuzzy_query, pattern_query, regex_of, wildcard_of
from mongoemu.search.operators.values import Bound, between
from mongoemu.search.queries.analyzed import phrase_query, words_query
from mongoemu.search.queries.boolean import Boolean, any_of, check_clauses
from mongoemu.search.queries.query import NOTHING, Boosted, Query
from mongoemu.search.queries.terms import Fuzziness
from mongoemu.search.queries.text_fields import TextField
from mongoemu.search.reader import Reader, TextPath
from mongoemu.search.syntax import Fields, invalid

_SPACE = r" \t\n\r\u3000"
_START = rf'(?:[^{_SPACE}+\-!():^\[\]"{{}}~\\/]|\\.)'
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_BOUND = rf"{_QUOTED}|[^ \]}}]++"
_TOKEN = re.compile(
    rf"[{_SPACE}]*+(?:(?P<quoted>{_QUOTED})|(?P<regex>/(?:\\/|[^/])*/)"
    rf"|(?P<range>[\[{{] *+(?P<low>{_BOUND}) *+TO ++(?P<high>{_BOUND}) *+[\]}}])"
    rf"|(?P<boost>\^[0-9]+(?:\.[0-9]+)?)|(?P<slop>~(?:{_START}|[+-])*+)"
    rf"|(?P<term>{_START}(?:{_START}|[+-])*+|[+\-!](?=[{_SPACE}]))|(?P<sign>[+\-!():])|(?P<end>\Z))",
    re.DOTALL,
)
_WORDS = {"AND": "AND", "&&": "AND", "OR": "OR", "||": "OR", "NOT": "-", "!": "-"}
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\(.)", re.DOTALL)
_PLAIN = re.compile(r"(?:[^\\*?]|\\.)*+", re.DOTALL)
_DEEPEST = 100


class _Token(NamedTuple):
    kind: str  # a group of `_TOKEN`, or the sign itself
    text: str
    match: re.Match[str]


@operator("queryString")
def _query_string(fields: Fields, place: Place) -> Operator:
    text = fields["query"].nonempty_string()
    place.path(fields["defaultPath"])
    return lambda reader: _Parser(reader, text).whole(fields["defaultPath"].nonempty_string())


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), text)


class _Parser:
    def __init__(self, reader: Reader, text: str) -> None:
        self._reader = reader
        self._text = text
        self._depth = 0
        self._ahead = self._token_at(0)

    def whole(self, path: str) -> Query:
        query = self._clauses(path)
        self._expect("end")
        return query or NOTHING

    def _fail(self, problem: str) -> NoReturn:
        raise invalid(f"Cannot parse '{self._text}': {problem}")

    def _token_at(self, at: int) -> _Token:
        if not (found := _TOKEN.match(self._text, at)):
            self._fail(f"Lexical error at column {at}")
        kind = found.lastgroup or ""
        text = found[kind]
        if kind == "sign" or (kind == "term" and text in _WORDS and text != "!"):
            kind = _WORDS.get(text, text)
        return _Token(kind, text, found)

    def _take(self, *kinds: str) -> _Token | None:
        if (token := self._ahead).kind not in kinds:
            return None
        self._ahead = self._token_at(token.match.end())
        return token

    def _expect(self, *kinds: str) -> _Token:
        return self._take(*kinds) or self._fail(f'Encountered "{self._ahead.text or "<EOF>"}"')

    def _clauses(self, path: str) -> Query | None:
        """AND makes the clauses on both its sides required. It has no precedence over OR."""
        clauses: list[tuple[str, Query]] = []
        count = 0
        while not count or self._ahead.kind not in (")", "end"):
            joint = self._take("AND", "OR") if count else None
            is_and = joint is not None and joint.kind == "AND"
            sign = self._take("+", "-")
            if is_and and clauses and clauses[-1][0] != "-":
                clauses[-1] = "+", clauses[-1][1]
            if query := self._clause(path):
                clauses.append((sign.kind if sign else "+" * is_and, query))
            check_clauses(count := count + 1)
        must, should, must_not = ([q for s, q in clauses if s == sign] for sign in ("+", "", "-"))
        if not must and not must_not:
            return any_of(should) if should else None
        return Boolean(must, should, must_not=must_not)

    def _clause(self, path: str) -> Query | None:
        token = self._expect("term", "quoted", "regex", "range", "(")
        if token.kind == "term" and self._take(":"):
            path = _unescaped(token.text)
            token = self._expect("term", "quoted", "regex", "range", "(")
        if token.kind == "(":
            self._depth += 1
            if self._depth > _DEEPEST:
                self._fail("parentheses are nested too deeply")
            query = self._clauses(path)
            self._depth -= 1
            self._expect(")")
            boost = self._take("boost")
        else:
            slop, boost = self._take("slop"), self._take("boost")
            query = self._leaf(path, token, slop or self._take("slop"))
        return Boosted(query, float(boost.text[1:])) if query and boost else query

    def _leaf(self, path: str, token: _Token, slop: _Token | None) -> Query | None:
        reader, text = self._reader, token.text
        if path == text == "*":
            return reader.everything()
        if path.startswith("$"):
            self._fail(f"field {path} cannot begin with $")
        field = reader.text_field(TextPath(path))
        analyzer = field.text.search_analyzer
        amount = slop and re.fullmatch(r"~([0-9]{1,9}(?:\.[0-9]+)?)", slop.text)
        if token.kind == "quoted":
            tokens = analyzer.tokens(_unescaped(text[1:-1]))
            return phrase_query(field, tokens, int(float(amount[1])) if amount else 0)
        if token.kind == "range":
            return pattern_query(reader, field, _between(field, token), text)
        if token.kind == "regex":
            accepts = regex_of(reader, analyzer.normalize(text[1:-1]))
            return pattern_query(reader, field, accepts, text)
        if not _PLAIN.fullmatch(text):
            if text[0] in "*?":
                self._fail("'*' or '?' not allowed as first character in WildcardQuery")
            return pattern_query(reader, field, wildcard_of(reader, analyzer.normalize(text)), text)
        if slop:
            term = analyzer.normalize(_unescaped(text))
            edits = self._edits(float(amount[1]) if amount else 2, term)
            return fuzzy_query(reader, field, term, Fuzziness(edits, 0, 50))
        return words_query(field, _unescaped(text), any_of)

    def _edits(self, amount: float, term: str) -> int:
        """The edits that `term~amount` allows. An amount below 1 is a minimum similarity."""
        if amount > 1 and amount % 1:
            self._fail("Fractional edit distances are not allowed!")
        return min(2, int((1 - amount) * len(term) if 0 < amount < 1 else amount))


def _between(field: TextField, token: _Token) -> Callable[[str], bool]:
    def bound(text: str, bracket: str) -> Bound | None:
        inner = text[1:-1] if re.fullmatch(_QUOTED, text, re.DOTALL) else text
        term = field.text.search_analyzer.normalize(_unescaped(inner))
        return None if text == "*" else Bound(term, is_inclusive=bracket in "[]")

    low, high = token.match["low"], token.match["high"]
    return between(bound(low, token.text[0]), bound(high, token.text[-1]))
