"""Lucene's wildcards and regular expressions, which must match a whole term.

The syntax is not PCRE's. It has no anchors, lookarounds or lazy repeats. `&` is intersection, `~`
is complement, `@` matches any text and `#` none, `"..."` is literal, and `<1-12>` is a range of
numbers.
"""

import re
from collections.abc import Callable
from functools import partial

from mongoemu.search.queries.automata import ANYTHING, EMPTY, NEVER, Automaton, State, too_complex
from mongoemu.search.syntax import invalid

Accepts = Callable[[str], bool]

_DEEPEST = 50
_MOST_REPEATS = 10_000
_CLASSES = {
    "d": [("0", "9")],
    "s": [(" ", " "), ("\t", "\n"), ("\r", "\r")],
    "w": [("a", "z"), ("A", "Z"), ("0", "9"), ("_", "_")],
}
_REPEATS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_COUNT = re.compile(r"([0-9]{1,10})(,([0-9]{1,10})?)?\}")
_INTERVAL = re.compile(r"([0-9]{1,10})-([0-9]{1,10})>")


class UnknownEscape(Exception):
    """A backslash before a letter that names no class. Atlas then finds nothing, silently."""


def wildcard(pattern: str, automaton: Automaton) -> Accepts:
    automaton.spend(len(pattern))
    special = {"*": ANYTHING, "?": automaton.any_character()}
    pieces = re.findall(r"\\?.", pattern, re.DOTALL)
    parts = [special[piece] if piece in special else automaton.text(piece[-1]) for piece in pieces]
    return partial(automaton.accepts, automaton.sequence(parts))


def regex(pattern: str, automaton: Automaton) -> Accepts:
    automaton.spend(len(pattern))
    return partial(automaton.accepts, _Parser(pattern, automaton).whole())


class _Parser:
    def __init__(self, pattern: str, automaton: Automaton) -> None:
        self.automaton = automaton
        self._pattern = pattern
        self._at = 0
        self._depth = 0

    def whole(self) -> State:
        state = self._either() if self._pattern else EMPTY
        if self._at < len(self._pattern):
            raise invalid(f"end-of-string expected at position {self._at}")
        return state

    def _sees(self, characters: str) -> bool:
        return self._at < len(self._pattern) and self._pattern[self._at] in characters

    def _takes(self, character: str) -> bool:
        self._at += (found := self._sees(character))
        return found

    def _expect(self, character: str) -> None:
        if not self._takes(character):
            raise invalid(f"expected '{character}' at position {self._at}")

    def _next(self) -> str:
        if self._at == len(self._pattern):
            raise invalid("unexpected end-of-string")
        self._at += 1
        return self._pattern[self._at - 1]

    def _read(self, syntax: re.Pattern[str], what: str) -> re.Match[str]:
        if not (found := syntax.match(self._pattern, self._at)):
            raise invalid(f"{what} at position {self._at}")
        self._at = found.end()
        return found

    def _deepen(self) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise too_complex()

    def _either(self) -> State:
        parts = [self._both()]
        while self._takes("|"):
            parts.append(self._both())
        return self.automaton.either(parts)

    def _both(self) -> State:
        parts = [self._sequence()]
        while self._takes("&"):
            parts.append(self._sequence())
        return self.automaton.both(parts)

    def _sequence(self) -> State:
        parts = [self._repeated()]
        while self._at < len(self._pattern) and not self._sees(")|&"):
            parts.append(self._repeated())
        return self.automaton.sequence(parts)

    def _repeated(self) -> State:
        depth = self._depth
        state = self._atom()
        while self._sees("?*+{"):
            self._deepen()
            state = self.automaton.repeat(state, *(_REPEATS.get(self._next()) or self._count()))
        self._depth = depth
        return state

    def _count(self) -> tuple[int, int | None]:
        found = self._read(_COUNT, "integer expected")
        least = int(found[1])
        most = int(found[3]) if found[3] else None if found[2] else least
        if most is not None and most < least:
            raise invalid(f"invalid repetition range(out of order): {least}..{most}")
        if max(least, most or 0) > _MOST_REPEATS:
            raise too_complex()
        return least, most

    def _atom(self) -> State:
        automaton = self.automaton
        if (named := self._named_class()) is not None:
            return named
        match character := self._next():
            case "~":
                self._deepen()
                return automaton.other_than(self._atom())
            case "[":
                return self._class()
            case ".":
                return automaton.any_character()
            case "#":
                return NEVER
            case "@":
                return ANYTHING
            case '"':
                return automaton.text(self._read(re.compile('([^"]*)"'), "expected '\"'")[1])
            case "<":
                return self._interval()
            case "(":
                self._deepen()
                state = EMPTY if self._sees(")") else self._either()
                self._expect(")")
                return state
        return automaton.text(self._next() if character == "\\" else character)

    def _named_class(self) -> State | None:
        letter = self._pattern[self._at + 1 : self._at + 2]
        if not self._sees("\\") or not (letter.isascii() and letter.isalpha()):
            return None
        if letter.lower() not in _CLASSES:
            raise UnknownEscape(letter)
        self._at += 2
        return self.automaton.characters(_CLASSES[letter.lower()], letter.isupper())

    def _class(self) -> State:
        automaton, negated = self.automaton, self._takes("^")
        parts = [self._member()]
        while self._at < len(self._pattern) and not self._sees("]"):
            parts.append(self._member())
        self._expect("]")
        state = automaton.either(parts)
        others = [automaton.any_character(), automaton.other_than(state)]
        return automaton.both(others) if negated else state

    def _member(self) -> State:
        if (named := self._named_class()) is not None:
            return named
        low = high = self._literal()
        if self._takes("-") and (high := self._literal()) < low:
            raise invalid(f"invalid range: from ({ord(low)}) cannot be > to ({ord(high)})")
        return self.automaton.characters([(low, high)])

    def _literal(self) -> str:
        self._takes("\\")
        return self._next()

    def _interval(self) -> State:
        """`<1-12>`. Bounds of equal width fix the width; otherwise leading zeros are allowed."""
        automaton = self.automaton
        ends = self._read(_INTERVAL, "interval syntax error").groups()
        low, high = sorted(map(int, ends))
        if len(ends[0]) == len(ends[1]):
            return self._between(str(low).zfill(len(ends[0])), str(high).zfill(len(ends[0])))
        by_length = []
        for size in range(len(str(low)), len(str(high)) + 1):
            least, most = 10 ** (size - 1) if size > 1 else 0, 10**size - 1
            by_length.append(self._between(str(max(low, least)), str(min(high, most))))
        zeros = automaton.repeat(automaton.text("0"), 0, None)
        return automaton.sequence([zeros, automaton.either(by_length)])

    def _between(self, low: str, high: str) -> State:
        """The numbers from `low` to `high`, which have the same number of digits."""
        automaton, rest = self.automaton, len(low) - 1
        if not low.strip("0") and not high.strip("9"):
            return automaton.repeat(automaton.characters(_CLASSES["d"]), len(low), len(low))
        ways = []
        for digit in map(str, range(int(low[0]), int(high[0]) + 1)):
            least = low[1:] if digit == low[0] else "0" * rest
            most = high[1:] if digit == high[0] else "9" * rest
            ways.append(automaton.sequence([automaton.text(digit), self._between(least, most)]))
        return automaton.either(ways)
