"""A $lookup's sub-pipeline in two parts: one that runs once, and one for each local document."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions import UNREPEATABLE, FieldPath, compile_expression
from mongoemu.query.paths import Path
from mongoemu.query.pipeline import Pipeline
from mongoemu.query.pipeline.optimizer import conjuncts, match_all
from mongoemu.query.pipeline.registry import STAGES
from mongoemu.query.pipeline.selection import Match
from mongoemu.query.pipeline.stage import OPTIMIZING, Batches, Stage, in_batches
from mongoemu.query.stages.joins.by_value import Join, local_values
from mongoemu.query.stages.joins.subpipelines import Let, SubPipeline
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

Sought = list[Any] | None
"""The join values to look up for a local document; None to take every foreign document."""

_Comparison = tuple[Document, FieldPath, Callable[[Document], Any]]  # as written, and its sides

_RANGES = frozenset({"$lt", "$lte", "$gt", "$gte"})
_VOLATILE = UNREPEATABLE | {"$sample", "$sampleRate", "$function", "$accumulator"}


class Search:
    """A `$lookup`'s plan: `shared` stages run once, and a join, if any, narrows their results."""

    def __init__(
        self,
        shared: list[Stage],
        own: list[Stage],
        context: Context,
        correlated: bool = False,
        reads_itself: bool = False,
    ) -> None:
        self.shared = Pipeline(shared, context)
        self.own = Pipeline(own, context)
        self.join: Join | None = None
        self.sought: Callable[[list[Document]], Sequence[Sought]] = lambda batch: (
            [None] * len(batch)
        )
        self._everything: list[Document] | None = None
        self._reads_itself = reads_itself or (
            bool(own)
            and (STAGES[own[0].name].source or (own[0].chooses_input and not shared and correlated))
        )
        if self._reads_itself:
            self._everything = []

    def refresh(self) -> None:
        """Forget joined documents. As in mongod, an uncorrelated sub-pipeline is not run again."""
        if self.join is not None:
            self.join.is_stale = True
        if (self.join or self.own.stages) and not self._reads_itself:
            self._everything = None  # `candidates` keeps its own reference

    def load(self, sought: Sequence[Sought]) -> Batches:
        if self.join is not None:
            yield from self.join.load(filter(None, sought))
        if self._everything is None and None in sought:
            documents = []
            for batch in self.shared.read():
                documents += batch
                yield []
            self._everything = documents

    def candidates(self, sought: Sequence[Sought]) -> Iterator[list[Document]]:
        join, everything = self.join, self._everything or []
        return (everything if v is None or join is None else join.find(v) for v in sought)

    def run_own(self, candidates: list[Document]) -> Batches:
        own = self.own
        return own.read() if self._reads_itself else own.run(in_batches(candidates))


def search_by_fields(
    foreign: SubPipeline, local_path: Path, foreign_path: Path, join: type[Join]
) -> Search:
    """The plan for `localField` and `foreignField`. The join runs before the sub-pipeline's stages,
    but after a view's stages, `$documents` or `$search`."""
    stages, split = foreign.stages, foreign.own_start
    if stages[split:] and (kind := STAGES[stages[split].name]).source:
        if not (kind.collectionless or kind.feeds_join):
            raise MongoError(40602, f"{kind.name} is only valid as the first stage in a pipeline")
        split += 1
    search = Search(stages[:split], stages[split:], foreign.context)
    search.join = join(search.shared, foreign_path)
    search.sought = partial(local_values, local_path)
    return search


def search_by_variables(foreign: SubPipeline, let: Let) -> Search:
    """The plan for `let`. A `$match` that compares a field with a variable becomes a join."""
    stages, context = foreign.stages, foreign.context
    split = next(
        (n for n, s in enumerate(stages) if varies({s.name: s.spec}, context)), len(stages)
    )
    shared, own = stages[:split], stages[split:]
    if not own or type(own[0]) is not Match:
        return Search(shared, own, context, correlated=True)
    conditions = list(conjuncts(own.pop(0).spec))
    if fixed := [condition for condition in conditions if not varies(condition, context)]:
        shared.append(match_all(fixed, context))
    conditions = [condition for condition in conditions if varies(condition, context)]
    comparisons = list(_comparisons([c["$expr"] for c in conditions if "$expr" in c], context))
    comparison = next((each for each in comparisons if _RANGES.isdisjoint(each[0])), None)
    if all(type(stage) is Match for stage in shared) and _has_indexed_range(comparisons, context):
        stages = [*shared, match_all(conditions, context), *own]
        return Search([], stages, context, reads_itself=True)
    if comparison is None:
        return Search(shared, [match_all(conditions, context), *own], context)
    spec, field, other = comparison
    is_equality = "$eq" in spec
    # The join fully answers an `$eq`. An `$in` is still evaluated, to fail on a non-array.
    if conditions := [c for c in conditions if not (is_equality and c.get("$expr") is spec)]:
        own.insert(0, match_all(conditions, context))

    def sought(document: Document) -> Sought:
        let.bind(document)
        try:
            value = other(document)
        except MongoError as error:  # mongod reports it while optimising the filter
            raise error.within("Failed to optimize expression").within(OPTIMIZING) from None
        return [value] if is_equality else value if type(value) is list else None

    search = Search(shared, own, context)
    search.join = Join(search.shared, field.path, lambda document: (field.evaluate(document),))
    search.join.in_index_order = False
    search.sought = lambda batch: list(map(sought, batch))
    return search


def _has_indexed_range(comparisons: list[_Comparison], context: Context) -> bool:
    """Whether an index serves a range condition, so that a query for each local document is best.

    If there is an equality too, a hash join is faster unless the index also has that field.
    """
    paths = [(next(iter(spec)), ".".join(field.path)) for spec, field, _ in comparisons]
    ranges = {path for operator, path in paths if operator in _RANGES}
    equal = {path for operator, path in paths if operator == "$eq"}
    table = context.environment.table(context.namespace)
    if table is None or any(operator == "$in" for operator, _ in paths):
        return False
    keys = [index.spec["key"].keys() for index in table.collection.indexes]
    return any(key & ranges and (key & equal or not equal) for key in keys)


def _comparisons(specs: list[Any], context: Context) -> Iterator[_Comparison]:
    """The `$expr` comparisons between a foreign field and a value computed from `let` variables."""
    for spec in specs:
        if type(spec) is not dict or len(spec) != 1:
            continue
        ((operator, operands),) = spec.items()
        if operator == "$and" and type(operands) is list:
            yield from _comparisons(operands, context)
        elif (
            operator in ("$eq", "$in", *_RANGES)
            and varies(spec, context)
            and not varies(spec, None)
        ):
            sides = [compile_expression(operand, context) for operand in operands]
            for field, other in (sides,) if operator == "$in" else (sides, sides[::-1]):
                if type(field) is FieldPath and field.path and not other.paths():
                    yield spec, field, other.evaluate


def varies(spec: Any, context: Context | None) -> bool:
    """Whether the spec's result may differ between runs: it is random, or reads a variable."""
    if type(spec) is str:
        if context is None or spec[:2] != "$$":
            return False
        variable = context.variables.get(spec[2:].partition(".")[0])
        return variable is not None and not variable.constant
    if type(spec) is dict:
        return not _VOLATILE.isdisjoint(spec) or varies(list(spec.values()), context)
    return type(spec) is list and any(varies(item, context) for item in spec)
