"""The strings that a text index takes from a document, with their languages and weights."""

from typing import Any

from mongoemu.query.text.languages import Analyzer, before_null, language_named
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

WeightedText = tuple[str, str, int]
"""A string, its language and its field's weight."""

WILDCARD = "$**"


class TextFields:
    def __init__(self, index_spec: Document) -> None:
        self.version: int = index_spec["textIndexVersion"]
        self.default_language: str = index_spec["default_language"]
        self._language = language_named(self.default_language) or "none"
        self._override: str = index_spec["language_override"]
        self._weights: dict[str, int] = dict(index_spec["weights"])
        self.is_wildcard = self._weights.pop(WILDCARD, None) is not None
        self._parents = {
            path[:at] for path in self._weights for at, mark in enumerate(path) if mark == "."
        }
        self.paths_read = {*self._weights, *self._parents, self._override}
        self._analyzers: dict[tuple[str, bool, bool], Analyzer] = {}

    def analyzer(self, language: str, case: bool = False, diacritics: bool = False) -> Analyzer:
        key = language, case, diacritics
        if key not in self._analyzers:
            self._analyzers[key] = Analyzer(language, self.version, case, diacritics)
        return self._analyzers[key]

    def texts(self, document: Document) -> list[WeightedText]:
        """The document's indexed strings, in their order."""
        found: list[WeightedText] = []
        self._collect_fields(document, "", self._language, found)
        return found

    def _collect_fields(
        self, fields: Document, prefix: str, language: str, found: list[WeightedText]
    ) -> None:
        if self._override in fields:
            language = _overriding_language(fields[self._override])
        for name, value in fields.items():
            path = prefix + name
            if self.is_wildcard:
                if name != self._override:
                    self._collect(value, path, language, found)
            elif path in self._weights or path in self._parents:
                self._collect(value, path, language, found)

    def _collect(self, value: Any, path: str, language: str, found: list[WeightedText]) -> None:
        if type(value) is str:
            if self.is_wildcard or path in self._weights:
                found.append((before_null(value), language, self._weights.get(path, 1)))
        elif type(value) is dict:
            if self.is_wildcard or path in self._parents:
                self._collect_fields(value, f"{path}.", language, found)
        elif type(value) is list:
            for element in value:
                if self.is_wildcard or type(element) is not list:
                    self._collect(element, path, language, found)


def _overriding_language(name: Any) -> str:
    if type(name) is not str:
        raise MongoError(17261, "found language override field in document with non-string type")
    language = language_named(name)
    if language is None:
        raise MongoError(17262, f"language override unsupported: {name}")
    return language
