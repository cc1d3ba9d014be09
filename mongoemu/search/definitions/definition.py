"""Reads and checks an index's definition. A vector index's fields are turned into mappings too."""

from dataclasses import dataclass, field

from mongoemu.search.analysis.analyzer import Analyzer
from mongoemu.search.definitions.field_types import (
    SCALAR_TYPES,
    MappingReader,
    inconsistent,
    named,
    vector_field,
)
from mongoemu.search.definitions.mappings import Field, Mapping, Number, Text
from mongoemu.search.definitions.sort_keys import sort_keys
from mongoemu.search.definitions.stored_source import stored_source
from mongoemu.search.syntax import Fields, Spec, invalid, needs_hosted_model

SEARCH, VECTOR_SEARCH = "search", "vectorSearch"
ROOT = ""
"""The scope of whole documents. The scope of embedded documents is their path."""


@dataclass
class SynonymSource:
    collection: str
    analyzer: Analyzer


@dataclass
class Definition:
    type: str
    mapping: Mapping
    default_text: Text | None = None  # for queries on a path that has no mapping
    synonyms: dict[str, SynonymSource] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.scopes = {**self.mapping.embedded(), ROOT: self.mapping}

    def field_at(self, scope: str, path: str) -> Field | None:
        if scope == ROOT:
            return self.mapping.field_at(path)
        if scope not in self.scopes or not is_below(path, scope):
            return None
        return self.scopes[scope].field_at(path[len(scope) + 1 :])


def is_below(path: str, parent: str) -> bool:
    return path.startswith(parent + ".")


def read_definition(kind: str, spec: Spec) -> Definition:
    """As on Atlas, unknown fields at the top level are ignored."""
    fields = spec.fields()
    definition = _vector_definition(fields) if kind == VECTOR_SEARCH else _search_definition(fields)
    definition.mapping.stored = stored_source(fields.get("storedSource", False))
    partitions = fields.get("numPartitions", 1)
    if partitions.integer() not in (1, 2, 4, 8, 16, 32, 64):
        partitions.fail(f"numPartitions {partitions.value} must be of 1, 2, 4, 8, 16, 32, or 64.")
    return definition


def _search_definition(fields: Fields) -> Definition:
    if "nestedRoot" in fields.document:
        fields.fail("`nestedRoot` is not supported in search index definitions")
    if not fields.optional("mappings"):
        fields.fail("Attribute mappings missing.")  # as Atlas says it, which drivers' tests expect
    reader = MappingReader(fields)
    with fields["mappings"].fields() as mappings:
        definition = Definition(SEARCH, reader.mapping(mappings), reader.default_text)
    for name, spec in named(fields.array("synonyms"), fields.get("synonyms", [])).items():
        with spec.fields() as synonyms, synonyms["source"].fields() as source:
            synonyms["name"].nonempty_string()
            collection = source["collection"].nonempty_string()
            analyzer = reader.analyzer(synonyms["analyzer"])
            definition.synonyms[name] = SynonymSource(collection, analyzer)
    if presorted := fields.optional("sort"):  # only checked: it changes Atlas's speed, not results
        _check_presorting(presorted, definition.mapping.static())
    return definition


def _check_presorting(spec: Spec, static: dict[str, Field]) -> None:
    keys = dict(zip(spec.document(), sort_keys(spec)))
    if by_score := [name for name, key in keys.items() if key.path is None]:
        raise invalid(f"Cannot sort on score for fields: [{', '.join(by_score)}]")
    if unmapped := [name for name in keys if name not in static]:
        raise invalid(f"Sort fields: [{', '.join(unmapped)}] are not statically defined")
    for name in keys:
        types = static[name].types
        types = types - {"autocomplete", "string"} if "token" in types else types
        if not types or not types <= {*SCALAR_TYPES, "token"}:
            listed = ", ".join(sorted(types)).upper()
            raise invalid(f"Sort fields are not sortable: {{{name}=[{listed}]}}")


def _vector_definition(fields: Fields) -> Definition:
    if fields.document.get("storedSource") is True:
        fields.fail(
            "storedSource: true is not supported for vector indexes. "
            "Accepted values are include, exclude, or false."
        )
    by_path: dict[str, Field] = {}
    for spec in fields["fields"].array(may_be_empty=True):
        with spec.fields() as entry:
            kind = entry["type"].choice("autoEmbed", "filter", "text", "vector")
            if (path := entry["path"].string()) in by_path:
                fields["fields"].fail("Vector and filter fields should have distinct paths")
            if kind == "vector":
                by_path[path] = Field({kind}, vector=vector_field(entry))
            elif kind == "filter":
                by_path[path] = Field({kind, *SCALAR_TYPES}, token=str, number=Number())
            else:
                raise needs_hosted_model()
    nested = given.string() if (given := fields.optional("nestedRoot")) else None
    if nested is not None and not any(is_below(p, nested) and f.vector for p, f in by_path.items()):
        raise inconsistent(f'nestedRoot "{nested}" is not a parent of any vector field\'s path')
    root = Mapping()
    for path in sorted(by_path):  # parents come first
        *parents, last = path.split(".")
        mapping = root
        for depth, name in enumerate(parents, 1):
            parent = mapping.fields.setdefault(name, Field())
            if ".".join(parents[:depth]) == nested:
                mapping = parent.embedded = parent.embedded or Mapping()
            else:
                mapping = parent.document = parent.document or Mapping()
        mapping.fields[last] = by_path[path]
    return Definition(VECTOR_SEARCH, root)
