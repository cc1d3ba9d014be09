"""The fields that mongod fetches for a pipeline, which `explain` shows as a projection."""

from collections.abc import Iterator
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.stages.selection import filter_paths
from mongoemu_storage.values import Document

_OF_EXPRESSIONS = "$group $bucketAuto $replaceRoot $unwind $graphLookup $limit $skip $sample"


def dependencies(stages: list[Document], context: Context) -> list[str] | None:
    """The paths that serialized stages read of their input; None if they may need all of it."""
    found: set[str] = set()
    made: set[str] = set()
    for stage in stages:
        name, spec = next(iter(stage.items()))
        paths = _paths_read(name, spec, context)
        if paths is None or "" in paths:
            return None
        found.update(path for path in paths if path.partition(".")[0] not in made)
        if name in ("$set", "$addFields"):
            made.update(field for field, value in spec.items() if not _is_tree(value))
        made.update([spec["as"]] if name in ("$lookup", "$graphLookup") else [])
        includes = name == "$project" and not _excludes(spec)
        if includes or name in ("$group", "$bucketAuto", "$replaceRoot", "$facet"):
            return [p for p in sorted(found) if not any(p.startswith(f"{q}.") for q in found)]
    return None


def _paths_read(name: str, spec: Any, context: Context) -> list[str] | None:
    if name == "$match":
        clauses = [each for each in spec.get("$and", [spec]) if "$_internalExpr" not in repr(each)]
        return filter_paths({"$and": clauses}, context)
    if name == "$sort":
        return list(spec["sortKey"])
    if name == "$facet":
        facets = [dependencies(stages[1:], context) for stages in spec.values()]
        return None if None in facets else [path for each in facets for path in each or ()]
    if name == "$lookup":
        local = [spec["localField"]] if "localField" in spec else []
        return [*local, *_expression_paths(spec.get("let"))]
    if name in ("$project", "$set", "$addFields"):
        kept = [] if name == "$project" and _excludes(spec) else list(_kept_paths(spec))
        return [*kept, *_expression_paths(spec)]
    return list(_expression_paths(spec)) if name in _OF_EXPRESSIONS.split() else None


def _is_tree(value: Any) -> bool:
    return type(value) is dict and next(iter(value), "$")[:1] != "$"


def _excludes(tree: Document) -> bool:
    leaves = [value for name, value in tree.items() if name != "_id" or len(tree) == 1]
    return leaves[0] is False or (_is_tree(leaves[0]) and _excludes(leaves[0]))


def _kept_paths(tree: Document, prefix: str = "") -> Iterator[str]:
    """A field that is set inside an object needs that object."""
    for name, value in tree.items():
        if _is_tree(value) and all(each is True or _is_tree(each) for each in value.values()):
            yield from _kept_paths(value, f"{prefix}{name}.")
        elif value is True or _is_tree(value):
            yield prefix + name


def _expression_paths(spec: Any) -> Iterator[str]:
    """The empty path is the whole document."""
    if type(spec) is str and spec[:1] == "$":
        if spec[:2] != "$$" or spec in ("$$ROOT", "$$CURRENT"):
            yield "" if spec[:2] == "$$" else spec[1:]
    elif type(spec) is list:
        for item in spec:
            yield from _expression_paths(item)
    elif type(spec) is dict and "$const" not in spec:
        yield from spec["sortBy"] if "output" in spec and "sortBy" in spec else ()
        yield from _expression_paths(list(spec.values()))
