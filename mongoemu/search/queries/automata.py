"""Decides whether a term fits a pattern, in time that grows only with the term's length.

A state is what is left of the pattern after the characters so far (Brzozowski's derivative). States
are made when first reached, so complement and intersection cost nothing extra.
"""

from collections.abc import Iterable
from typing import Any

from mongoemu.search.syntax import invalid
from mongoemu_storage.values.errors import MongoError

State = int
NEVER, EMPTY, ANYTHING = 0, 1, 2
_MOST_WORK = 500_000


class Automaton:
    """A DFA that grows on demand. Its methods build patterns; equal patterns share a state."""

    def __init__(self) -> None:
        self._parts: list[tuple[Any, ...]] = []
        self._states: dict[tuple[Any, ...], State] = {}
        self._is_final: list[bool] = []
        self._steps: list[dict[str, State]] = []
        self._work = 0
        self._state(False, "set", (), False)
        self._state(True, "empty")
        self._state(True, "not", NEVER)

    def characters(self, ranges: Iterable[tuple[str, str]], negated: bool = False) -> State:
        return self._state(False, "set", tuple(ranges), negated)

    def any_character(self) -> State:
        return self.characters((), negated=True)

    def text(self, text: str) -> State:
        return self.sequence([self.characters([(each, each)]) for each in text])

    def sequence(self, parts: list[State]) -> State:
        rest = EMPTY
        for part in reversed(parts):
            if part == NEVER:
                return NEVER
            if rest == EMPTY:
                rest = part
            elif part != EMPTY:
                rest = self._state(
                    self._is_final[part] and self._is_final[rest], "then", part, rest
                )
        return rest

    def either(self, parts: Iterable[State]) -> State:
        members = self._merged("or", parts) - {NEVER}
        if len(members) < 2 or ANYTHING in members:
            return ANYTHING if ANYTHING in members else min(members, default=NEVER)
        return self._state(any(self._is_final[each] for each in members), "or", members)

    def both(self, parts: Iterable[State]) -> State:
        members = self._merged("and", parts) - {ANYTHING}
        if len(members) < 2 or NEVER in members:
            return min(members, default=ANYTHING)
        return self._state(all(self._is_final[each] for each in members), "and", members)

    def other_than(self, part: State) -> State:
        kind, *inner = self._parts[part]
        return inner[0] if kind == "not" else self._state(not self._is_final[part], "not", part)

    def repeat(self, part: State, least: int, most: int | None) -> State:
        if most == 0:
            return EMPTY
        if (part, least, most) == (self.any_character(), 0, None):
            return ANYTHING
        return self._state(not least or self._is_final[part], "repeat", part, least, most)

    def accepts(self, state: State, term: str) -> bool:
        steps = self._steps
        for character in term:
            if state in (NEVER, ANYTHING):
                break
            known = steps[state].get(character)
            state = self._step(state, character) if known is None else known
        return self._is_final[state]

    def _state(self, is_final: bool, *part: Any) -> State:
        self.spend(1)
        if part not in self._states:
            self._states[part] = len(self._parts)
            self._parts.append(part)
            self._is_final.append(is_final)
            self._steps.append({})
        return self._states[part]

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise too_complex()

    def _merged(self, kind: str, parts: Iterable[State]) -> frozenset[State]:
        members: set[State] = set()
        for part in parts:
            members |= self._parts[part][1] if self._parts[part][0] == kind else {part}
        self.spend(len(members))
        return frozenset(members)

    def _step(self, state: State, character: str) -> State:
        if character not in self._steps[state]:
            self._steps[state][character] = self._derivative(state, character)
        return self._steps[state][character]

    def _derivative(self, state: State, character: str) -> State:
        match self._parts[state]:
            case "set", ranges, negated:
                self.spend(len(ranges) // 16)
                is_in = any(low <= character <= high for low, high in ranges)
                return EMPTY if is_in != negated else NEVER
            case "or", members:
                return self.either([self._step(each, character) for each in members])
            case "and", members:
                return self.both([self._step(each, character) for each in members])
            case "not", part:
                return self.other_than(self._step(part, character))
            case "repeat", part, least, most:
                rest = self.repeat(part, max(0, least - 1), most and most - 1)
                return self.sequence([self._step(part, character), rest])
            case "then", *_:
                ways = []
                while self._parts[state][0] == "then":  # a loop, because sequences can be long
                    _, first, state = self._parts[state]
                    ways.append(self.sequence([self._step(first, character), state]))
                    if not self._is_final[first]:
                        return self.either(ways)
                return self.either([*ways, self._step(state, character)])
        return NEVER


def too_complex() -> MongoError:
    return invalid("Determinizing the automaton would require too much work")
