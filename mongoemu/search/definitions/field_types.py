"""Reads the `mappings` and `typeSets` of a search index."""

from mongoemu.search.analysis.analyzer import Analyzer
from mongoemu.search.analysis.built_in import STANDARD, built_in
from mongoemu.search.analysis.folding import lower
from mongoemu.search.definitions.analyzers import custom_analyzer
from mongoemu.search.definitions.mappings import Autocomplete, Field, Mapping, Number, Text, Vector
from mongoemu.search.definitions.stored_source import stored_source
from mongoemu.search.syntax import Fields, Spec, needs_hosted_model
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported

SCALAR_TYPES = ("boolean", "date", "number", "objectId", "uuid")
_IN_TYPE_SETS = (*SCALAR_TYPES, "autocomplete", "geo", "string", "token")
_TYPES = (*_IN_TYPE_SETS, "autoEmbedVector", "document", "embeddedDocuments", "knnVector", "vector")
_DEPRECATED = ("dateFacet", "numberFacet", "stringFacet")
_FOR_BETA_SORT = ("sortableDateBetaV1", "sortableNumberBetaV1", "sortableStringBetaV1")
_MOST_DIMENSIONS = 8192


def inconsistent(message: str) -> MongoError:
    """The error for a definition whose parts are well formed but do not fit together."""
    return MongoError(codes.CommandFailed, message)


def named(specs: list[Spec], whole: Spec) -> dict[str, Spec]:
    by_name = {each.fields()["name"].string(): each for each in specs}
    if len(by_name) < len(specs):
        whole.fail("cannot contain elements with the same name")
    return by_name


def vector_field(fields: Fields, dimensions_name: str = "numDimensions") -> Vector:
    dimensions = fields[dimensions_name].integer(1, _MOST_DIMENSIONS)
    similarity = fields["similarity"].choice("cosine", "dotProduct", "euclidean")
    if dimensions_name == "numDimensions":
        _check_approximation(fields, dimensions)
    return Vector(dimensions, similarity)


def _check_approximation(fields: Fields, dimensions: int) -> None:
    """These options trade accuracy for speed and memory on Atlas. Here every search is exact."""
    quantization = fields.get("quantization", "none").choice("binary", "none", "scalar")
    if quantization == "binary" and dimensions % 8:
        fields.fail(f"numDimensions {dimensions} must be a multiple of 8 for binary quantization")
    method = fields.get("indexingMethod", "hnsw").choice("flat", "hnsw")
    if options := fields.optional("hnswOptions"):
        with options.fields() as hnsw:
            hnsw.get("maxEdges", 16).integer(16, 64)
            hnsw.get("numEdgeCandidates", 100).integer(100, 3200)
        if method != "hnsw":
            fields.fail('hnswOptions is only supported with "indexingMethod: hnsw".')


def _similarity(fields: Fields) -> str:
    with fields.get("similarity", {"type": "bm25"}).fields() as similarity:
        return similarity["type"].choice("bm25", "boolean", "stableTfl")


def _number(fields: Fields) -> Number:
    as_integer = fields.get("representation", "double").choice("double", "int64") == "int64"
    number = Number(
        as_integer, fields.flag("indexIntegers", True), fields.flag("indexDoubles", True)
    )
    if not number.takes_integers and not number.takes_doubles:
        fields.fail("indexDoubles and indexIntegers may not both be false")
    return number


class MappingReader:
    """Reads mappings, and resolves the names of analyzers and type sets in them."""

    def __init__(self, definition: Fields) -> None:
        specs = named(definition.array("analyzers"), definition.get("analyzers", []))
        self._custom = {name: custom_analyzer(spec) for name, spec in specs.items()}
        index_name = definition.get("analyzer", STANDARD)
        search_name = definition.get("searchAnalyzer", index_name.value)
        self.default_text = Text(self.analyzer(index_name), self.analyzer(search_name))
        self._dynamic = Field({*SCALAR_TYPES, "string"}, self.default_text, number=Number())
        self._dynamic.document = Mapping(dynamic=self._dynamic)
        self._type_sets: dict[str, Field] = {}
        if type_sets := definition.optional("typeSets"):
            for name, spec in named(type_sets.array(), type_sets).items():
                self._type_sets[name] = self._type_set(spec)

    def analyzer(self, spec: Spec) -> Analyzer:
        name = spec.nonempty_string()
        if analyzer := self._custom.get(name) or built_in(name):
            return analyzer
        raise inconsistent(f'"{spec.path}" references invalid analyzer "{name}"')

    def mapping(self, fields: Fields) -> Mapping:
        entries = fields.get("fields", {}).entries()
        return Mapping(
            {name: self._field(spec) for name, spec in entries.items()},
            self._dynamic_field(fields.get("dynamic", False)),
        )

    def _dynamic_field(self, spec: Spec) -> Field | None:
        if type(spec.value) is bool:
            return self._dynamic if spec.value else None
        if type(spec.value) is not dict:
            spec.expected("boolean or document")
        with spec.fields() as fields:
            if (name := fields["typeSet"].nonblank_string()) not in self._type_sets:
                raise inconsistent(f"Invalid typeSets defined in index definition: [{name}]")
            return self._type_sets[name]

    def _type_set(self, spec: Spec) -> Field:
        with spec.fields() as fields:
            fields["name"].nonblank_string()
            for each in fields["types"].array():
                each.fields()["type"].choice(*_IN_TYPE_SETS)
            field = self._field(fields["types"])
        field.document = Mapping(dynamic=field)
        return field

    def _field(self, spec: Spec) -> Field:
        if spec.value is None:
            spec.fail("cannot be null")
        field = Field()
        for each in spec.one_or_more(may_be_empty=True):
            with each.fields() as fields:
                kind = fields["type"].string()
                if kind in _FOR_BETA_SORT:
                    raise unsupported(f"the deprecated field type {kind}")
                if kind not in _DEPRECATED:
                    fields["type"].choice(*_TYPES)
                if kind in field.types:
                    spec.fail(f'field contained multiple "[{kind}]" type definitions')
                field.types.add(kind)
                self._read_type(field, kind, fields)
        if {"vector", "knnVector"} <= field.types:
            spec.fail("can only define one of [knnVector, vector]")
        if field.document and field.embedded:
            name = spec.path.rpartition(".")[2]
            if twice := field.document.embedded().keys() & field.embedded.embedded().keys():
                paths = ", ".join(f"{name}.{each}" for each in sorted(twice))
                spec.fail(f"cannot define multiple embeddedDocuments fields at sub-paths {paths}")
        return field

    def _read_type(self, field: Field, kind: str, fields: Fields) -> None:
        match kind:
            case "string":
                field.string = self._text(fields)
            case "autocomplete":
                field.autocomplete = self._autocomplete(fields)
            case "token":
                normalizer = fields.get("normalizer", "none").choice("lowercase", "none")
                field.token = lower if normalizer == "lowercase" else str
            case "number":
                field.number = _number(fields)
            case "numberFacet":
                field.number_facet = _number(fields)
            case "geo":
                field.has_shapes = fields.flag("indexShapes")
            case "vector":
                field.vector = vector_field(fields)
            case "knnVector":
                field.vector = vector_field(fields, "dimensions")
            case "document":
                field.document = self.mapping(fields)
            case "embeddedDocuments":
                field.embedded = self.mapping(fields)
                if any("knnVector" in each.types for each in field.embedded.static().values()):
                    fields.fail(
                        "cannot define fields of type knnVector inside an embeddedDocuments field"
                    )
                field.embedded.stored = stored_source(fields.get("storedSource", False))
            case "autoEmbedVector":
                raise needs_hosted_model()

    def _text(self, fields: Fields) -> Text:
        text = Text(self.default_text.analyzer, self.default_text.search_analyzer)
        if name := fields.optional("analyzer"):
            text.analyzer = text.search_analyzer = self.analyzer(name)
        if name := fields.optional("searchAnalyzer"):
            text.search_analyzer = self.analyzer(name)
        text.similarity = _similarity(fields)
        if longest := fields.optional("ignoreAbove"):
            text.longest = longest.integer(1)
        options = fields.get("indexOptions", "offsets")
        text.index_options = options.choice("docs", "freqs", "offsets", "positions")
        text.is_stored = fields.flag("store", True)
        text.has_norms = fields.get("norms", "include").choice("include", "omit") == "include"
        for multi_name, spec in fields.get("multi", {}).entries().items():
            if "." in multi_name:
                spec.fail('multi path cannot contain "."')
            with spec.fields() as multi:
                if multi["type"].string() != "string":
                    spec.fail("multi definition must be string field")
                text.multi[multi_name] = self._text(multi)
                if text.multi[multi_name].multi:
                    spec.fail("multi definition cannot contain nested multi definition")
        return text

    def _autocomplete(self, fields: Fields) -> Autocomplete:
        least, most = fields.get("minGrams", 2).integer(1), fields.get("maxGrams", 15).integer(1)
        if least > most:
            fields.fail("minGrams cannot be greater than maxGrams")
        return Autocomplete(
            self.analyzer(fields.get("analyzer", STANDARD)),
            fields.get("tokenization", "edgeGram").choice("edgeGram", "nGram", "rightEdgeGram"),
            least,
            most,
            fields.flag("foldDiacritics", True),
            _similarity(fields),
        )
