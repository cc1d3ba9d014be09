"""Text indexes. A key is a term and its score in the document, between any ordinary fields."""

from collections import Counter
from collections.abc import Collection

from mongoemu.query.context import Context
from mongoemu.query.indexes.definitions import Definition
from mongoemu.query.indexes.extraction import Row, follow
from mongoemu.query.indexes.specifications.patterns import cannot_create
from mongoemu.query.text.fields import WILDCARD, TextFields
from mongoemu.query.text.languages import language_named
from mongoemu.versions import Profile
from mongoemu_storage.indexes import IndexKey
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.order import NUMBER_RANK, STRING_RANK
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, NUMBER_TYPES, Document, clamped_long

_TEXT_FIELDS = {"_fts": "text", "_ftsx": 1}
_WEIGHT_LIMIT = 100_000


class Text(Definition):
    kind = "text"

    def __init__(self, spec: Document, context: Context) -> None:
        super().__init__(spec, context)
        self.term_field = self.fields.index("_fts")
        self.text = TextFields(spec)

    @classmethod
    def completed(cls, spec: Document, profile: Profile) -> Document:
        pattern, weights = _stored_pattern(spec["key"]), _weights(spec)
        language = spec.get("default_language", "english")
        if language_named(language) is None:
            raise cannot_create("default_language is not valid")
        override = spec.get("language_override", "language")
        if override[:1] in ("", "$") or "." in override:
            raise cannot_create("language_override is not valid")
        version = clamped_long(spec.get("textIndexVersion", 3))
        if version == 1:
            raise unsupported("textIndexVersion 1")
        if version not in (2, 3):
            raise cannot_create(f"bad textIndexVersion: {version}")
        return spec | {
            "key": pattern,
            "weights": weights,
            "default_language": language,
            "language_override": override,
            "textIndexVersion": version,
        }

    @property
    def multiple_keys(self) -> bool:
        return True

    def roots(self) -> set[str]:
        return set() if self.text.is_wildcard else super().roots() | self.text.paths_read

    def scores(self, document: Document) -> dict[str, float]:
        """Each term's text score. Repeats add less and less; short texts score more."""
        scores: dict[str, float] = {}
        for text, language, weight in self.text.texts(document):
            terms = self.text.analyzer(language).terms(text)
            total = len(terms)
            counts = dict.fromkeys(terms, 1)
            for term, count in (counts if len(counts) == total else Counter(terms)).items():
                score = weight * (2 - 0.5 ** (count - 1)) * (0.5 * count / total + 0.5)
                if total == 1 and _is_whole_text(term, text):
                    score *= 1.1
                scores[term] = scores[term] + score if term in scores else score
        return scores

    def rows(self, document: Document) -> list[Row]:
        before, after = self._ordinary_values(document)
        return [[*before, *scored, *after] for scored in self.scores(document).items()]

    def _keys(self, document: Document) -> Collection[IndexKey]:
        if len(self.fields) == len(_TEXT_FIELDS):
            scores = self.scores(document)
            return [(STRING_RANK, term, NUMBER_RANK, score) for term, score in scores.items()]
        return list(map(self.key, self.rows(document)))

    def _ordinary_values(self, document: Document) -> tuple[Row, Row]:
        """The values of the index's non-text fields, before and after the text fields."""
        row = [MISSING] * len(self.fields)
        for place, (name, path) in enumerate(zip(self.fields, self.paths)):
            if name not in _TEXT_FIELDS:
                row[place] = follow(document, path)[0]
            if type(row[place]) is list:
                raise MongoError(
                    codes.CannotBuildIndexKeys,
                    f"Field '{name}' of text index contains an array in document: "
                    + render(document),
                )
        return row[: self.term_field], row[self.term_field + len(_TEXT_FIELDS) :]


def _is_whole_text(term: str, text: str) -> bool:
    """Whether the term is the entire text, ignoring the case of ASCII letters only."""
    return len(term) == len(text) and (
        term.encode(errors="replace").lower() == text.encode(errors="replace").lower()
    )


def _stored_pattern(pattern: Document) -> Document:
    """The key pattern with `_fts` and `_ftsx` for its text fields, which must be adjacent."""
    stored: Document = {}
    for name, kind in pattern.items():
        number = clamped_long(kind) if type(kind) in NUMBER_TYPES else None
        if name == "_ftsx" and number != 1:
            raise cannot_create("expecting _ftsx:1")
        if kind != "text" and number not in (1, -1):
            raise cannot_create("expected value 1 or -1 for non-text key in compound index")
        stored |= _TEXT_FIELDS if kind == "text" else {name: kind}
    names = list(pattern)
    places = [place for place, kind in enumerate(pattern.values()) if kind == "text"]
    if names[places[0]] == "_fts":
        if names[places[0] + 1 : places[0] + 2] != ["_ftsx"]:
            raise cannot_create("expected _ftsx after _fts")
    elif not _TEXT_FIELDS.keys().isdisjoint(names):
        raise cannot_create("text index with reserved fields _fts/_ftsx not allowed")
    if places[-1] - places[0] >= len(places):
        raise cannot_create("'text' fields in index must all be adjacent")
    return stored


def _weights(spec: Document) -> dict[str, int]:
    weights = {name: 1 for name, kind in spec["key"].items() if kind == "text" and name != "_fts"}
    given = spec.get("weights", {})
    if type(given) is not dict:
        if given != WILDCARD:
            raise cannot_create("text index option 'weights' must be an object")
        given = {WILDCARD: 1}
    for name, weight in given.items():
        if type(weight) not in NUMBER_TYPES:
            raise cannot_create("weight for text index needs numeric type")
        weights[name] = clamped_long(weight)
    if not weights:
        raise cannot_create("text index option 'weights' must specify fields or the wildcard")
    weights = dict(sorted(weights.items()))
    for name, weight in weights.items():
        _check_weight(name, weight)
    return weights


def _check_weight(name: str, weight: int) -> None:
    if not 0 < weight < _WEIGHT_LIMIT:
        raise cannot_create(
            f"text index weight must be in the exclusive interval (0,{_WEIGHT_LIMIT}) "
            f"but found: {weight}"
        )
    if not name:
        raise cannot_create("weight cannot be on an empty field")
    for part in name.split("."):
        if not part:
            raise cannot_create("weight cannot have empty path component")
        if part.startswith("$") and name != WILDCARD:
            raise cannot_create("weight cannot have path component with $ prefix")
