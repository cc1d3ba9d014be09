"""Stages as `explain` shows them."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from bson import Int64

from mongoemu.query.context import Context
from mongoemu.query.expressions.serialization import serialize, serialize_accumulator
from mongoemu.query.pipeline import compile_pipeline
from mongoemu.query.pipeline.stage import Stage
from mongoemu.query.planner.explain.description import shown_filter
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import NUMBER_TYPES, Document, clamped_long, is_true

_COUNT = {"$sum": 1}
_ID_LOOKUP: Document = {"$_internalSearchIdLookup": {}}


def serialize_stage(stage: Stage, context: Context) -> list[Document]:
    """The stage as `explain` shows it, which may be as several stages."""
    show = _STAGES.get(stage.name)
    return [{stage.name: stage.spec}] if show is None else show(stage, context)


def _tree(spec: Document, leaf: Callable[[Any], Any]) -> Document:
    """A projection with its dotted names as nested objects."""
    tree: Document = {}
    for name, value in spec.items():
        *parents, last = name.split(".")
        holder = tree
        for parent in parents:
            holder = holder.setdefault(parent, {})
        if type(value) is dict and value and next(iter(value))[:1] != "$":
            holder.setdefault(last, {}).update(_tree(value, leaf))
        else:
            holder[last] = leaf(value)
    return tree


def _project(spec: Document, includes: bool, context: Context) -> list[Document]:
    def leaf(value: Any) -> Any:
        is_flag = type(value) is bool or type(value) in NUMBER_TYPES
        return is_true(value) if is_flag else serialize(value, context)

    tree = _tree(spec, leaf)
    if includes and tree.get("_id") is not False:
        return [{"$project": {"_id": True, **tree}}]
    own = tree.pop("_id", True)
    return [{"$project": {**tree, "_id": own}}]


def _unset(stage: Stage, context: Context) -> list[Document]:
    paths = [stage.spec] if type(stage.spec) is str else stage.spec
    return _project(dict.fromkeys(paths, 0), False, context)


def _add_fields(stage: Stage, context: Context) -> list[Document]:
    return [{stage.name: _tree(stage.spec, lambda value: serialize(value, context))}]


def _replace_root(root: Any, context: Context) -> list[Document]:
    return [{"$replaceRoot": {"newRoot": serialize(root, context)}}]


def _outputs(spec: Document, context: Context) -> Document:
    return {name: serialize_accumulator(spec[name], context) for name in spec if name != "_id"}


def _group(spec: Document, context: Context) -> Document:
    shown = {"_id": serialize(spec["_id"], context), **_outputs(spec, context)}
    return {"$group": context.profile.laid_out("$group", shown)}


def _count(stage: Stage, context: Context) -> list[Document]:
    group = _group({"_id": None, stage.spec: _COUNT}, context)
    return [group, {"$project": {stage.spec: True, "_id": False}}]


def _bucket(stage: Stage, context: Context) -> list[Document]:
    spec = stage.spec
    key, ends = spec["groupBy"], [{"$const": each} for each in spec["boundaries"]]
    branches = [
        {"case": {"$and": [{"$gte": [key, low]}, {"$lt": [key, high]}]}, "then": low}
        for low, high in pairwise(ends)
    ]
    default = {"default": spec["default"]} if "default" in spec else {}
    outputs = spec.get("output", {"count": _COUNT})
    return [_group({"_id": {"$switch": {"branches": branches, **default}}, **outputs}, context)]


def _bucket_auto(stage: Stage, context: Context) -> list[Document]:
    spec = stage.spec
    shown = {"groupBy": serialize(spec["groupBy"], context), "buckets": spec["buckets"]}
    shown |= {"granularity": spec["granularity"]} if "granularity" in spec else {}
    shown["output"] = _outputs(spec.get("output") or {"count": _COUNT}, context)
    return [{stage.name: shown}]


def _sort(stage: Any, _: Context) -> list[Document]:
    limit = {"limit": Int64(stage.limit)} if stage.limit else {}
    return [{"$sort": {"sortKey": stage.spec, **limit}}]


def _slice(stage: Any, _: Context) -> list[Document]:
    skip = [{"$skip": Int64(stage.skip)}] if stage.skip else []
    return [{"$limit": Int64(stage.limit + stage.skip)}, *skip] if stage.limit else skip


def _unwind(stage: Stage, _: Context) -> list[Document]:
    spec = {"path": stage.spec} if type(stage.spec) is str else stage.spec
    names = ("path", "preserveNullAndEmptyArrays", "includeArrayIndex")
    return [{"$unwind": {name: spec[name] for name in names if spec.get(name)}}]


def _graph_lookup(stage: Stage, _: Context) -> list[Document]:
    first = dict.fromkeys(("from", "as", "connectToField", "connectFromField", "startWith"))
    return [{stage.name: first | stage.spec}]


def _lookup(stage: Stage, context: Context) -> list[Document]:
    spec = stage.spec
    shown = {n: spec[n] for n in ("from", "as", "localField", "foreignField") if n in spec}
    if "pipeline" in spec:
        variables = {name: serialize(item, context) for name, item in spec.get("let", {}).items()}
        shown |= {"let": variables, "pipeline": spec["pipeline"]}
    return [{"$lookup": shown}]


def _union(stage: Stage, _: Context) -> list[Document]:
    spec = {"coll": stage.spec} if type(stage.spec) is str else stage.spec
    return [{"$unionWith": {**spec, "pipeline": spec.get("pipeline", [])}}]


def _window_fields(stage: Stage, context: Context) -> list[Document]:
    spec = {name: stage.spec[name] for name in ("partitionBy", "sortBy") if stage.spec.get(name)}
    sort = [{"$sort": {"sortKey": dict(stage.sorts_by)}}] if stage.sorts_by else []
    return [*sort, {"$_internalSetWindowFields": {**spec, "output": stage.spec["output"]}}]


def _densify(stage: Stage, _: Context) -> list[Document]:
    return [{"$_internalDensify": {"field": "", "partitionByFields": [], **stage.spec}}]


def _facet(stage: Stage, context: Context) -> list[Document]:
    facets = {}
    for name, specs in stage.spec.items():
        stages = compile_pipeline(specs, context, "in_facet").stages
        shown = absorbed([each for inner in stages for each in serialize_stage(inner, context)])
        facets[name] = [{"$internalFacetTeeConsumer": {}}, *shown]
    return [{"$facet": facets}]


def _documents(stage: Stage, context: Context) -> list[Document]:
    name = "_tempDocumentsField"
    return [
        {"$queue": [{}]},
        {"$project": {"_id": True, name: serialize(stage.spec, context)}},
        {"$unwind": {"path": f"${name}"}},
        {"$replaceRoot": {"newRoot": f"${name}"}},
    ]


def _out(stage: Any, _: Context) -> list[Document]:
    options = {"timeseries": stage.timeseries} if stage.timeseries else {}
    return [{"$out": {"coll": stage.target.name, "db": stage.target.db, **options}}]


def _merge(stage: Any, context: Context) -> list[Document]:
    spec = stage.spec if type(stage.spec) is dict else {}
    shown = {
        "into": {"db": stage.target.db, "coll": stage.target.name},
        "on": spec.get("on", "_id"),
    }
    if stage.when_matched == "pipeline":
        shown["let"] = {"new": "$$ROOT", **(spec.get("let") or {})}
    shown["whenMatched"] = spec.get("whenMatched", "merge")
    shown["whenNotMatched"] = stage.when_not_matched
    return [{"$merge": context.profile.laid_out("$merge", shown)}]


def _search(stage: Stage, context: Context) -> list[Document]:
    """`$search` without mongot's own details."""
    remote = {"$_internalSearchMongotRemote": {"mongotQuery": _sent_to_mongot(stage, context)}}
    if stage.spec.get("returnStoredSource"):
        return [remote, {"$replaceRoot": {"newRoot": {"$ifNull": ["$storedSource", "$$ROOT"]}}}]
    return [remote, _ID_LOOKUP.copy()]


def _sent_to_mongot(stage: Stage, context: Context) -> Any:
    if context.environment.table(context.namespace) is None:
        message = "A uuid is required for a search query, but was missing. Got namespace "
        raise MongoError(6584801, message + str(context.namespace))
    return stage.spec


_STAGES: dict[str, Callable[[Any, Context], list[Document]]] = {
    **dict.fromkeys(("$set", "$addFields"), _add_fields),
    **dict.fromkeys(("$skip", "$limit"), _slice),
    **dict.fromkeys(("$search", "$searchBeta"), _search),
    "$searchMeta": lambda s, context: [{s.name: {"mongotQuery": _sent_to_mongot(s, context)}}],
    "$vectorSearch": lambda s, context: [{s.name: _sent_to_mongot(s, context)}, _ID_LOOKUP.copy()],
    "$project": lambda stage, context: _project(stage.spec, stage.includes, context),
    "$unset": _unset,
    "$replaceRoot": lambda stage, context: _replace_root(stage.spec["newRoot"], context),
    "$replaceWith": lambda stage, context: _replace_root(stage.spec, context),
    "$match": lambda stage, _: [{"$match": shown_filter(stage.filter.root)}],
    "$group": lambda stage, context: [_group(stage.spec, context)],
    "$sample": lambda stage, _: [{"$sample": {"size": Int64(clamped_long(stage.spec["size"]))}}],
    "$graphLookup": _graph_lookup,
    "$unionWith": _union,
    "$setWindowFields": _window_fields,
    "$densify": _densify,
    "$count": _count,
    "$bucket": _bucket,
    "$bucketAuto": _bucket_auto,
    "$sort": _sort,
    "$unwind": _unwind,
    "$lookup": _lookup,
    "$facet": _facet,
    "$documents": _documents,
    "$out": _out,
    "$merge": _merge,
}


def absorbed(stages: list[Document]) -> list[Document]:
    """Merge `$unwind` into the `$lookup` before it and `$limit` into `$sort`, as `explain` does."""
    kept: list[Document] = []
    for stage in stages:
        last = kept[-1] if kept else {}
        join = last.get("$lookup") or last.get("$graphLookup")
        unwind = stage.get("$unwind")
        if join and unwind and unwind["path"] == f"${join['as']}" and "unwinding" not in join:
            options = {"preserveNullAndEmptyArrays": False, **unwind}
            join["unwinding"] = {name: options[name] for name in options if name != "path"}
            last |= {name: value for name, value in stage.items() if name != "$unwind"}
        elif "$limit" not in stage or "$sort" not in last:
            kept.append(stage)
    return kept
