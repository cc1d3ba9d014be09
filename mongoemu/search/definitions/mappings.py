"""Mappings: for each field of a document, the ways in which it is indexed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from mongoemu.search.analysis import token_filters
from mongoemu.search.analysis.analyzer import Analyzer, TokenFilter, WordFilter
from mongoemu.search.analysis.folding import fold
from mongoemu.search.definitions.stored_source import StoredSource


@dataclass
class Text:
    """A field of type `string`, or one of its `multi` variants."""

    analyzer: Analyzer
    search_analyzer: Analyzer
    similarity: str = "bm25"
    index_options: str = "offsets"
    has_norms: bool = True
    is_stored: bool = True
    longest: int | None = None  # `ignoreAbove`
    multi: dict[str, Text] = field(default_factory=dict)

    @property
    def has_positions(self) -> bool:
        return self.index_options in ("positions", "offsets")


@dataclass
class Autocomplete:
    base: Analyzer
    tokenization: str
    least: int
    most: int
    folds: bool
    similarity: str

    @cached_property
    def text(self) -> Text:
        """The field that holds the n-grams of each word, and of each run of two or three words."""
        filters: list[TokenFilter] = [token_filters.ICU_FOLDING] if self.folds else []
        filters.append(token_filters.shingles(2, 3, keep_words=True))
        if self.tokenization == "rightEdgeGram":
            filters.append(token_filters.REVERSE)
        from_edge = self.tokenization != "nGram"
        filters.append(token_filters.grams(self.least, self.most, from_edge, keep_others=True))
        filters.append(WordFilter(lambda term: term[: self.most]))
        return Text(self.base.followed_by(filters), self.base, self.similarity)

    def gram(self, text: str) -> str:
        """The term that a query for this text looks up."""
        text = self.base.normalize(text)
        text = fold(text) if self.folds else text
        return (text[::-1] if self.tokenization == "rightEdgeGram" else text)[: self.most]


@dataclass
class Number:
    as_integer: bool = False
    takes_integers: bool = True
    takes_doubles: bool = True


@dataclass
class Vector:
    dimensions: int
    similarity: str


@dataclass
class Mapping:
    """The mappings of a whole document, or of a `document` or `embeddedDocuments` field."""

    fields: dict[str, Field] = field(default_factory=dict)
    dynamic: Field | None = None  # how all other fields are indexed
    stored: StoredSource | None = None

    def field_at(self, path: str) -> Field | None:
        """The field at a path relative to this mapping, not looking inside `embeddedDocuments`."""
        mapping: Mapping | None = self
        found = None
        for name in path.split("."):
            found = mapping.fields.get(name, mapping.dynamic) if mapping else None
            mapping = found.document if found else None
        return found

    def static(self) -> dict[str, Field]:
        """The statically mapped fields by path, not looking inside `embeddedDocuments`."""
        found = dict(self.fields)
        for name, each in self.fields.items():
            if each.document:
                found |= {f"{name}.{path}": inner for path, inner in each.document.static().items()}
        return found

    def embedded(self, prefix: str = "") -> dict[str, Mapping]:
        """The mappings of embedded documents at any depth, by path."""
        found = {}
        for name, each in self.fields.items():
            if each.embedded:
                found[prefix + name] = each.embedded
            for inner in filter(None, (each.document, each.embedded)):
                found |= inner.embedded(f"{prefix}{name}.")
        return found


@dataclass(eq=False)
class Field:
    """A mapped field: its types, and the options of those types that have any."""

    types: set[str] = field(default_factory=set)
    string: Text | None = None
    autocomplete: Autocomplete | None = None
    token: Callable[[str], str] | None = None  # its normalizer
    number: Number | None = None
    number_facet: Number | None = None
    vector: Vector | None = None
    has_shapes: bool = False
    document: Mapping | None = None
    embedded: Mapping | None = None
