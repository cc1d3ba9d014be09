"""$graphLookup: a breadth-first search of a collection from each document."""

from collections.abc import Generator
from functools import partial
from typing import Any

from bson import Int64, Regex

from mongoemu.query.context import Context
from mongoemu.query.expressions import Expression, FieldPath
from mongoemu.query.expressions.parser import parse
from mongoemu.query.filters import compile_filter
from mongoemu.query.paths import Path, parse_field_path, reach, with_nested_field
from mongoemu.query.pipeline import Pipeline
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.selection import Match
from mongoemu.query.pipeline.stage import BATCH_SIZE, Batches
from mongoemu.query.stages.joins.by_value import Join, values_at
from mongoemu.query.stages.joins.correlation import varies
from mongoemu.query.stages.joins.joining import JoinStage
from mongoemu.query.stages.joins.subpipelines import (
    MAX_RESULT_BYTES,
    SubPipeline,
    estimated_bytes,
    parse_from,
    require_object,
)
from mongoemu_storage.values.columns import missing_as_null
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.order import Key, compare, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    INT64_MAX,
    MISSING,
    NUMBER_TYPES,
    Document,
    Undefined,
    clamped_long,
    type_name,
)

_PATHS = ("as", "connectFromField", "connectToField")
_PATTERNS = frozenset({Regex, Undefined})
_WORTH_MEASURING = 100  # documents


@stage("$graphLookup")
class GraphLookup(JoinStage):
    def __init__(self, spec: Any, context: Context) -> None:
        require_object("$graphLookup", spec)
        if "from" not in spec:
            message = f"missing 'from' option to $graphLookup stage specification: {render(spec)}"
            raise failed_to_parse(message)
        self._namespace = parse_from("$graphLookup", spec["from"], context)
        options = {name: _option(str(name), value, context) for name, value in spec.items()}
        if "startWith" not in options or not all(map(options.get, _PATHS)):
            raise MongoError(
                40105,
                "$graphLookup requires 'from', 'as', 'startWith', 'connectFromField', and "
                "'connectToField' to be specified.",
            )
        self._as, self._from_path, self._to_path = (parse_field_path(spec[name]) for name in _PATHS)
        self._start: Expression = options["startWith"]
        self._max_depth = options.get("maxDepth", INT64_MAX)
        self._depth_path = options.get("depthField")
        restriction = options.get("restrictSearchWithMatch")
        specs = [{"$match": restriction}] if restriction else []
        self._foreign = SubPipeline(self._namespace, specs, context, "in_lookup")
        self._regroups = varies(restriction, context)
        self._join: Join | None = None
        self.reads = self._foreign.reads
        self.written, self.alters = [self._as], [self._as[:1]]

    def needs(self) -> set[Path]:
        return self._start.paths()

    def refresh(self) -> None:
        if self._join is not None:
            self._join.is_stale = True

    def run(self, batches: Batches) -> Batches:
        if self._join is None or self._regroups:
            foreign = Pipeline(self._foreign.stages, self._foreign.context)
            self._join = Join(foreign, self._to_path, partial(_connections, self._to_path))
        for batch in self._as_needed(batches):
            if type(self._start) is FieldPath:  # one lookup for the whole batch
                yield from self._join.load(map(_as_frontier, self._start.column(batch)))
            results: list[Document] = []
            work = 0
            for document in batch:
                found = yield from self._search(self._join, self._start.evaluate(document))
                results.append(with_nested_field(document, self._as, found))
                work += len(found) + 1
                if work >= BATCH_SIZE:
                    yield results
                    results, work = [], 0
            yield results

    def _search(self, join: Join, start: Any) -> Generator[list[Document], None, list[Document]]:
        frontier = _as_frontier(start)
        visited: dict[Key, Document] = {}
        depth = size = 0
        while frontier and depth <= self._max_depth:
            yield from join.load([frontier])
            nodes = join.find(frontier)
            if not _PATTERNS.isdisjoint(map(type, frontier)):
                for batch in self._matching([v for v in frontier if type(v) in _PATTERNS]):
                    nodes = nodes + batch
                    yield []
            level = self._visit(nodes, visited, depth)
            frontier = []
            for node in level:
                frontier += values_at(node, self._from_path)
            depth += 1
            if len(visited) > _WORTH_MEASURING:
                size += estimated_bytes(level)
                if size > MAX_RESULT_BYTES:
                    raise MongoError(40099, "$graphLookup reached maximum memory consumption")
                yield []
        return self._foreign.context.environment.chance.scrambled(list(visited.values()))

    def _matching(self, patterns: list[Any]) -> Batches:
        """The foreign documents that match by `$in`: a regex is a pattern, undefined an error."""
        context = self._foreign.context
        match = Match({".".join(self._to_path): {"$in": patterns}}, context)
        return Pipeline([*self._foreign.stages, match], context).read()

    def _visit(
        self, nodes: list[Document], visited: dict[Key, Document], depth: int
    ) -> list[Document]:
        """Add the documents not seen before to `visited`, and return them."""
        level = []
        for node in nodes:
            if "_id" not in node:
                raise MongoError(
                    40271,
                    f"Documents in the '{self._namespace}' namespace must contain an _id for "
                    "de-duplication in $graphLookup",
                )
            key = order_key(node["_id"])
            if key not in visited:
                level.append(node)
                path = self._depth_path
                visited[key] = with_nested_field(node, path, Int64(depth)) if path else node
        return level


def _as_frontier(start: Any) -> list[Any]:
    return start if type(start) is list else [] if start is MISSING else [start]


def _option(name: str, value: Any, context: Context) -> Any:
    if name == "startWith":
        return parse(value, context)
    if name == "maxDepth":
        return _max_depth(value)
    if name == "restrictSearchWithMatch":
        _check_restriction(value, context)
    elif name in (*_PATHS, "depthField"):
        if type(value) is dict and name == "connectFromField":
            raise MongoError(13111, f"wrong type for field ({name}) object != string")
        if type(value) is not str:
            message = f"expected string as argument for {name}, found: {type_name(value)}"
            raise MongoError(40103, message)
    elif name != "from":
        raise MongoError(40104, f"Unknown argument to $graphLookup: {name}")
    return parse_field_path(value) if name == "depthField" else value


def _max_depth(value: Any) -> int:
    if type(value) not in NUMBER_TYPES:
        raise MongoError(40100, f"maxDepth must be numeric, found type: {type_name(value)}")
    depth = clamped_long(value)
    if depth < 0:
        raise MongoError(40101, f"maxDepth requires a nonnegative argument, found: {depth}")
    if compare(depth, value):
        raise MongoError(40102, f"maxDepth could not be represented as a long long: {depth}")
    return depth


def _check_restriction(spec: Any, context: Context) -> None:
    if type(spec) is not dict:
        message = f"restrictSearchWithMatch must be an object, found {type_name(spec)}"
        raise MongoError(40185, message)
    try:
        compile_filter(spec, context, frozenset({"$expr", "$jsonSchema"}))
    except MongoError as error:
        raise error.within(
            "Failed to parse 'restrictSearchWithMatch' option to $graphLookup"
        ) from None


def _connections(path: Path, node: Document) -> list[Any]:
    """A document's `connectToField` values. Unlike in a filter, missing is not null."""
    if len(path) == 1 and type(own := node.get(path[0], [])) is not list:
        return [own]
    values = [value for value, _ in reach(node, path, True)]
    if all(value is MISSING for value in values):
        return []
    return missing_as_null(values)
