"""The `$geoNear` stage: a `$near` query, and the fields that it adds to the documents found."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from mongoemu.query.context import METADATA, Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.filters import RESTRICTED_OPERATORS, Filter, compile_filter
from mongoemu.query.geo.near import Near
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.indexes.kinds.geo import Geospatial
from mongoemu.query.numbers import as_double
from mongoemu.query.paths import Path, parse_field_path, with_nested_fields
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import BATCH_SIZE, OPTIMIZING, Batches, Stage
from mongoemu.versions import Profile
from mongoemu_storage.indexes import Index
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec.lossless import MAX_DEPTH
from mongoemu_storage.values.errors import MongoError, bad_value, type_mismatch
from mongoemu_storage.values.types import NUMBER_TYPES, Document, is_true, type_name

_OPTIONS = frozenset(
    [
        "near",
        "distanceField",
        "maxDistance",
        "minDistance",
        "distanceMultiplier",
        "query",
        "spherical",
        "includeLocs",
        "key",
        "uniqueDocs",
    ]
)
_REFUSED = {
    "collation": (
        40227,
        "$geoNear does not accept the 'collation' parameter. Instead, specify a collation for the "
        "entire aggregation command.",
    ),
    "limit": (
        50858,
        "$geoNear no longer supports the 'limit' parameter. Use a $limit stage instead.",
    ),
    "num": (50857, "$geoNear no longer supports the 'num' parameter. Use a $limit stage instead."),
    "start": (50856, "$geoNear no longer supports the 'start' argument."),
}
_NOT_FIRST = (
    40603,
    "$geoNear was not the first stage in the pipeline after optimization. Is optimization "
    "disabled or inhibited?",
)
_ON_SERIES = "for $geoNear on a time-series collection"
# The options that may be expressions, each with its error for one that reads the document.
_COMPUTED = {
    "near": (5860402, "$geoNear requires a constant near argument"),
    "minDistance": (7555701, "$geoNear requires $minDistance to evaluate to a constant number"),
    "maxDistance": (7555702, "$geoNear requires $maxDistance to evaluate to a constant number"),
}


@stage("$geoNear", in_facet=False, selects=True)
class GeoNear(Stage):
    chooses_input = True
    _is_planned = False
    # Set for time series measurements, which are sorted with no index.
    _unindexed: Near | None = None

    def __init__(self, spec: Any, context: Context) -> None:
        if type(spec) not in (dict, list):
            raise MongoError(10065, "invalid parameter: expected an object ($geoNear)")
        spec = spec if type(spec) is dict else {}
        _check_options(spec, context.profile)
        for name in () if context.profile.computed_distances else ("minDistance", "maxDistance"):
            if type(spec.get(name, 0)) not in NUMBER_TYPES:
                raise type_mismatch(f"{name} must be a number")
        self._context = context
        self._computed = {
            name: compile_expression(spec[name], context) for name in _COMPUTED if name in spec
        }
        self._distance_path: Path = ()
        if "distanceField" in spec:
            self._distance_path = parse_field_path(spec["distanceField"])
        self._location_path: Path | None = None
        if "includeLocs" in spec:
            self._location_path = parse_field_path(spec["includeLocs"])
        self.changed = self._distance_path[:1] + (self._location_path or ())[:1]
        self._multiplier = as_double(spec.get("distanceMultiplier", 1.0))
        self._operator = "$nearSphere" if is_true(spec.get("spherical")) else "$near"
        self._query = spec.get("query", {})
        if context.profile.geo_near_checks_query:
            compile_filter(
                self._query, context, RESTRICTED_OPERATORS - {"$where", "$near", "$text"}
            )
        self._key: str | None = spec.get("key")
        if self._key is not None:
            parse_field_path(self._key)
        context.found.geo_near_stage = True
        context.found.filter_operators |= {"$near"}
        context.found.meta_fields |= {"geoNearDistance"}

    def settle(self, earlier: list[Stage], later: list[Stage]) -> None:
        if earlier:
            raise MongoError(*_NOT_FIRST)

    def needs(self) -> set[Path]:
        return set() if self._key is None else {parse_field_path(self._key)}

    def input_filter(self) -> Filter | None:
        context, self._is_planned = self._context, True
        operators = {self._operator: self._centre()}
        for name in ("maxDistance", "minDistance"):
            if name in self._computed:
                operators[f"${name}"] = self._limit(name)
        table = context.environment.table(context.namespace)
        if table is None:
            message = (
                f"$geoNear requires a geo index to run, but {context.namespace} does not exist"
            )
            raise MongoError(codes.NamespaceNotFound, message)
        series = table.collection.source.time_series
        if series is not None and not self._is_metadata(series.get("metaField")):
            self._unindexed, self.changed = Near(str(self._key), operators, context.profile), None
            return None
        near = {self._key or self._only_geo_field(table.indexes): operators}
        spec = {"$and": [self._query, near]} if self._query else near
        return compile_filter(spec, context, RESTRICTED_OPERATORS - {"$where"})

    def _is_metadata(self, meta_field: str | None) -> bool:
        """Whether the key lies in the metadata of a time series."""
        is_metadata = str(self._key).partition(".")[0] == meta_field
        if self._query:
            code, message = 1938439, f"Must not specify 'query' {_ON_SERIES}; use $match instead"
        elif self._key is None:
            code, message = 5892921, f"Must specify 'key' option {_ON_SERIES}"
        elif self._location_path is not None and not is_metadata:
            code = 5860208
            message = "$geoNear 'includeLocs' is not supported on time-series metrics"
        else:
            return is_metadata
        raise MongoError(code, message).within(OPTIMIZING)

    def _value(self, name: str) -> Any:
        if self._computed[name].paths():
            raise MongoError(*_COMPUTED[name])
        return self._computed[name].evaluate({})

    def _centre(self) -> Any:
        centre = self._value("near")
        if type(centre) not in (dict, list):
            raise MongoError(
                5860401,
                "$geoNear requires near argument to be a GeoJSON object or a legacy point(array)",
            )
        return centre

    def _limit(self, name: str) -> float:
        limit = self._value(name)
        if type(limit) not in NUMBER_TYPES:
            raise type_mismatch(f"$geoNear requires ${name} to evaluate to a number")
        return _non_negative(name, limit)

    def _only_geo_field(self, indexes: Sequence[Index]) -> str:
        visible = [definition_of(index) for index in indexes if not index.spec.get("hidden")]
        for kind in ("2d", "2dsphere"):
            found = [d for d in visible if isinstance(d, Geospatial) and d.kind == kind]
            if len(found) > 1:
                raise MongoError(
                    codes.IndexNotFound,
                    f"There is more than one {kind} index on {self._context.namespace}; "
                    "unsure which to use for $geoNear",
                )
            if found:
                return str(found[0].fields[found[0].geo_fields[0]])
        message = "$geoNear requires a 2d or 2dsphere index, but none were found"
        raise MongoError(codes.IndexNotFound, message)

    def run(self, batches: Batches) -> Batches:
        if not self._is_planned:
            raise MongoError(*_NOT_FIRST)
        if self._unindexed is not None:
            yield from self._sorted(batches, self._unindexed)
            return
        for batch in batches:
            metadata = [document[METADATA] for document in batch]
            batch = self._with_distances(batch, [each["geoNearDistance"] for each in metadata])
            if self._location_path is not None:
                locations = [each["geoNearPoint"] for each in metadata]
                batch = _with_fields(batch, self._location_path, locations)
            yield batch

    def _sorted(self, batches: Batches, near: Near) -> Batches:
        found: list[tuple[float, Document]] = []
        for batch in batches:
            for document, (distance, location) in zip(batch, near.measure_each(batch)):
                if location is not None and near.nearest <= distance / near.unit <= near.farthest:
                    found.append((distance / near.unit, document))
            yield []
        found.sort(key=itemgetter(0))
        for start in range(0, len(found), BATCH_SIZE):
            distances, documents = zip(*found[start : start + BATCH_SIZE])
            yield self._with_distances(list(documents), distances)

    def _with_distances(self, batch: list[Document], distances: Sequence[float]) -> list[Document]:
        if not self._distance_path:
            return batch
        return _with_fields(batch, self._distance_path, [d * self._multiplier for d in distances])


def _with_fields(batch: list[Document], path: Path, values: list[Any]) -> list[Document]:
    if batch and len(path) >= MAX_DEPTH:
        raise MongoError(5984700, "Field path exceeds path length limit")
    return with_nested_fields(batch, path, values)


def _non_negative(name: str, number: Any) -> float:
    if not as_double(number) >= 0:
        raise bad_value(f"{name} must be nonnegative")
    return as_double(number)


def _check_options(spec: Document, profile: Profile) -> None:
    for name, refusal in _REFUSED.items():
        if name in spec:
            raise MongoError(*refusal)
    for name, code in (("near", 5860400), ("distanceField", 25278)):
        if name not in spec and (profile.geo_near_needs_field or name == "near"):
            raise MongoError(code, f"$geoNear requires a '{name}' argument")
    for name in spec:
        if name not in _OPTIONS and profile.geo_near_refuses_unknown:
            raise bad_value(f"Unknown argument to $geoNear: {name}")
    if type(spec.get("distanceField", "")) is not str:
        raise MongoError(16606, "$geoNear requires a 'distanceField' option as a String")
    if type(multiplier := spec.get("distanceMultiplier", 1)) not in NUMBER_TYPES:
        raise type_mismatch("distanceMultiplier must be a number")
    _non_negative("distanceMultiplier", multiplier)
    if type(spec.get("query", {})) is not dict:
        raise type_mismatch("query must be an object")
    if type(spec.get("includeLocs", "")) is not str:
        raise MongoError(16607, "$geoNear requires that 'includeLocs' option is a String")
    if type(key := spec.get("key", "absent")) is not str:
        raise type_mismatch(
            f"$geoNear parameter 'key' must be of type string but found type: {type_name(key)}"
        )
    if not key:
        raise bad_value("$geoNear parameter 'key' cannot be the empty string")
