"""A compiled stage: how it runs, and what the optimiser may know about it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from mongoemu.query.paths import Path
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.query.filters import Filter
    from mongoemu.query.planner import Plan
    from mongoemu_storage.namespaces import Namespace

Batches = Iterator[list[Document]]
"""Batches of documents. A slow stage yields empty batches, so that other clients get a turn."""

Transform = Callable[[list[Document]], list[Document]]

WHOLE: Path = ()
BATCH_SIZE = 1000
OPTIMIZING = "Failed to optimize pipeline"


class Stage:
    """A compiled stage. `run` is lazy, and a sub-pipeline calls it many times.

    The optimiser reads these properties, never a stage's name. With the defaults, no other stage
    moves across it, and it is given whole documents.
    """

    name = ""
    spec: Any = None
    failure: MongoError | None = None  # from folding constants; raised once all stages are parsed
    reads: tuple[Namespace, ...] = ()  # collections and views besides the pipeline's input
    writes: tuple[Namespace, ...] = ()
    inner: Sequence[Stage] = ()  # the stages of its sub-pipeline

    # What it does to fields.
    written: Sequence[Path] = ()  # the fields that it sets
    removed: Set[Path] = frozenset()  # the fields that it may remove
    changed: Sequence[str] | None = None  # the top-level fields that it changes; None for any
    replaces = False  # it keeps only the input fields in `needs()`
    keeps_bytes = False  # mongod passes stored documents through it as BSON; see `field_order`
    copies_values = False  # it can put one value in many places; see `growth`

    # What it does to the stream of documents.
    one_to_one = False  # one result for each document, so `$skip` and `$limit` may go ahead of it
    groups = False  # one result for each key, as in `$group`
    joins = False  # it attaches documents of another collection, as `$lookup` does
    plain_join = False  # a `$lookup` without a pipeline, which mongod can run within the query
    unwinds: Path | None = None  # the array that it unwinds
    appends = False  # it adds documents after its input, as `$unionWith` does
    redacts = False  # it only removes documents or their parts, as `$redact` does
    chooses_input = False  # it must come first, and its `input_filter` is the query
    distinct_path: str | None = None  # the group key, if only each key's first document counts
    sorts = False  # mongod inserts a `$sort` before it
    sorts_by: Sequence[tuple[str, int]] = ()  # the sort that it applies to its input
    holds: Literal["input", "partition"] | None = None  # what mongod keeps in memory for it
    limit = 0  # the most results that it gives; 0 for no limit

    # Set once the pipeline is optimised.
    intake: tuple[Transform, ...] = ()  # applied to its input; see `field_order`
    metered_run: Callable[[Batches], Batches] | None = None  # replaces `run`; see `memory_limits`
    may_explode = False  # its results have to be measured; see `growth`
    slot_based = False  # mongod would run it in its slot-based engine; see `slot_engine`

    def __init__(self, run: Callable[[Batches], Batches]) -> None:
        self._run = run

    def run(self, batches: Batches) -> Batches:
        return self._run(batches)

    def needs(self) -> set[Path]:
        """The paths that it reads; `{WHOLE}` if it may read the whole document."""
        return {WHOLE}

    def keeps(self, path: str) -> bool:
        """Whether it leaves the path as it is, so that a `$match` on it may go first."""
        return False

    def renamed_from(self, path: str) -> str | None:
        """The path in its input whose value it copies to this path, if there is one."""
        return None

    def settle(self, earlier: list[Stage], following: Stage | None) -> None:
        """Tell the stage its neighbours, once the optimiser has fixed the order of the stages."""

    def copy_only(self, needed: set[Path]) -> None:
        """For a stage that `unwinds`: only these paths of its results are read, in no order."""

    def hold(self, paths: set[Path]) -> None:
        """Set these `removed` fields to `MISSING`, to keep their positions for a later stage."""
        raise NotImplementedError

    def input_filter(self) -> Filter | None:
        """For a stage that `chooses_input`: the filter that the planner is to answer."""
        return None

    def follow(self, plan: Plan) -> None:
        """For the stage after the query: called with the plan that will give its input."""

    def quick_input(self, plan: Plan) -> Batches | None:
        """For the stage after the query: a cheaper input than the plan's documents, or None."""
        return None


class Alias(Stage):
    """A stage that expands into several, as `$sortByCount` does into `$group` and `$sort`."""

    def __init__(self, *parts: Stage) -> None:
        self.parts = parts


def expanded(stages: Sequence[Stage]) -> list[Stage]:
    return [part for stage in stages for part in (stage.parts if type(stage) is Alias else [stage])]


def namespaces_read(stages: list[Stage]) -> list[Namespace]:
    return [namespace for stage in stages for namespace in stage.reads]


def each_batch(transform: Transform) -> Stage:
    """A stage that keeps nothing from one batch to the next."""
    return Stage(partial(transformed, transform))


def transformed(transform: Transform, batches: Batches, ahead: int = 0) -> Batches:
    """Transform each batch. If one fails, yield the results before the failing document first.

    As in mongod, a later `$limit` may then avoid the error, unless it is in the first `ahead`
    documents.
    """
    for batch in batches:
        try:
            results = transform(batch)
        except MongoError:
            yield [result for document in batch[:ahead] for result in transform([document])]
            for document in batch[ahead:]:
                yield transform([document])
        else:
            yield results


def in_batches(documents: list[Document]) -> Batches:
    for start in range(0, len(documents), BATCH_SIZE):
        yield documents[start : start + BATCH_SIZE]
