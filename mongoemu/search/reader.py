"""An index as one request sees it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mongoemu.search.definitions.definition import ROOT
from mongoemu.search.definitions.mappings import Field, Text
from mongoemu.search.index.columns import Flags, Labels, Numbers, Slots
from mongoemu.search.index.contents import IN_ARRAY, MULTI, Contents
from mongoemu.search.index.postings import Postings
from mongoemu.search.queries.automata import Automaton
from mongoemu.search.queries.patterns import wildcard
from mongoemu.search.queries.query import Matching, Query
from mongoemu.search.queries.synonyms import Synonyms
from mongoemu.search.queries.text_fields import TextField
from mongoemu.search.syntax import invalid

_MOST_TERMS_TRIED = 20_000_000
PATTERN_COST = 8  # of testing a term against a pattern, where an edit distance costs 1


class TextPath(NamedTuple):
    path: str
    multi: str | None = None
    is_wildcard: bool = False


@dataclass
class RequestState:
    """What all the readers of one request share. Each scope has a reader of its own."""

    searched: dict[str, set[str]] = field(default_factory=dict)  # each path's searched field types
    terms_tried: int = 0
    automaton: Automaton = field(default_factory=Automaton)  # shared, to limit all patterns' work


@dataclass
class Reader:
    name: str
    contents: Contents
    synonyms: Callable[[str], Synonyms]
    hint: Callable[[str], object]  # notes why hits may be missing, for a failing test's report
    is_explained: bool = False
    scope: str = ROOT
    facet: str | None = None  # the facet being counted, which `doesNotAffect` may name
    state: RequestState = field(default_factory=RequestState)

    def __post_init__(self) -> None:
        self._text_fields: dict[tuple[str, str], TextField] = {}

    def within(self, scope: str) -> Reader:
        return replace(self, scope=scope)

    @cached_property
    def current(self) -> Flags:
        """For each slot, whether it holds a document of this scope that is not deleted."""
        return self.contents.in_scope(self.scope)

    def everything(self) -> Query:
        return Matching(np.flatnonzero(self.current), "*:*")

    def matching(self, slots: Slots, description: str) -> Query:
        return Matching(slots[self.current[slots]], description)

    def flags(self, slots: Slots) -> Flags:
        """For each slot of the index, whether it is among these."""
        flags = np.zeros(len(self.contents), np.bool_)
        flags[slots] = True
        return flags

    def field(self, path: str) -> Field | None:
        return self.contents.definition.field_at(self.scope, path)

    def labels(self, path: str, kind: str) -> Labels:
        return self.contents.column(Labels, (self.scope, path, kind)) or Labels()

    def numbers(self, path: str, kind: str) -> tuple[Slots, Any]:
        """The numbers or dates that are not in arrays, and the slot of each."""
        return (self.contents.column(Numbers, (self.scope, path, kind)) or Numbers("d")).entries()

    def all_numbers(self, path: str, kind: str) -> list[tuple[Slots, Any]]:
        return [self.numbers(path, kind), self.numbers(path, kind + IN_ARRAY)]

    def note_unindexed(self, path: str, kind: str | None = None) -> None:
        """Leave a hint if the path is not indexed as `kind`. Atlas silently finds nothing then."""
        field = self.field(path)
        if field is None or (kind and kind not in field.types):
            how = f" as {kind}" if kind else ""
            self.hint(f"search index '{self.name}' does not map '{path}'{how}")

    def spend_on_terms(self, field: TextField, cost: int = 1) -> None:
        """Count a pass over all the field's terms, and refuse a request that makes too many."""
        self.state.terms_tried += len(field.terms) * cost
        if self.state.terms_tried > _MOST_TERMS_TRIED + PATTERN_COST * len(field.terms):
            message = "query has too many fuzzy, wildcard or regex terms for an index this large"
            raise invalid(message)

    def text_field(self, path: TextPath) -> TextField:
        field = self.field(path.path)
        text = field and field.string
        if path.multi is None:
            self.note_unindexed(path.path, "string")
            text = text or self.contents.definition.default_text
            assert text
            return self.indexed_text(path.path, "string", text)
        if not text or path.multi not in text.multi:
            raise invalid(f"{path.path} (multi: {path.multi}) not found in index: {self.name}")
        return self.indexed_text(path.path, MULTI + path.multi, text.multi[path.multi])

    def indexed_text(self, path: str, kind: str, text: Text, is_searched: bool = True) -> TextField:
        """`is_searched` is False where the field only adds to scores."""
        if is_searched:
            self.state.searched.setdefault(path, set()).add(kind)
        if (path, kind) not in self._text_fields:
            postings = self.contents.column(Postings, (self.scope, path, kind))
            multi = kind.removeprefix(MULTI)
            name = f"$type:{kind}/{path}" if multi == kind else f"$multi/{path}.{multi}"
            self._text_fields[path, kind] = TextField(name, text, postings, self.current)
        return self._text_fields[path, kind]

    def resolved(self, paths: list[TextPath]) -> list[TextPath]:
        """The paths, with each wildcard path replaced by the string fields that it matches."""
        found: list[TextPath] = []
        for each in paths:
            if each.is_wildcard:
                fits = wildcard(re.sub(r"[\\?]", r"\\\g<0>", each.path), self.state.automaton)
                for scope, path, kind in sorted(self.contents.columns):
                    if (scope, kind) == (self.scope, "string") and fits(path):
                        found.append(TextPath(path))
            else:
                found.append(each)
        return list(dict.fromkeys(found))

    def text_fields(self, paths: list[TextPath]) -> list[TextField]:
        return [self.text_field(path) for path in self.resolved(paths)]
