"""A compiled stage: how it runs, and what the optimiser may know about it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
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
    alters: Sequence[Path] | None = None  # a `$match` on other paths may go first; None for any
    kept: Sequence[Path] = ()  # if it may alter any path: those that it leaves as they are
    renames: Sequence[tuple[Path, str]] = ()  # the paths that it copies from a top-level field
    replaces = False  # it keeps only the input fields in `needs()`
    keeps_bytes = False  # mongod passes stored documents through it as BSON; see `field_order`
    gives_blanks = False  # if the next stage reads no field, mongod passes it empty documents
    copies_values = False  # it can put one value in many places; see `growth`

    # What it does to the stream of documents.
    one_to_one = False  # one result for each document, so `$skip` and `$limit` may go ahead of it
    groups = False  # one result for each key, as in `$group`
    counts = False  # only the number of its input documents matters
    samples = False  # it is `$sample`, which can draw from a collection without a scan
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
    held: Set[Path] = frozenset()  # `removed` fields to set to `MISSING`; see `field_order`
    intake: tuple[Transform, ...] = ()  # applied to its input; see `field_order`
    metered_run: Callable[[Batches], Batches] | None = None  # replaces `run`; see `memory_limits`
    may_explode = False  # its results have to be measured; see `growth`

    def __init__(self, run: Callable[[Batches], Batches]) -> None:
        self._run = run

    def run(self, batches: Batches) -> Batches:
        return self._run(batches)

    def needs(self) -> set[Path]:
        """The paths that it reads; `{WHOLE}` if it may read the whole document."""
        return {WHOLE}

    def settle(self, earlier: list[Stage], later: list[Stage]) -> None:
        """Tell the stage its neighbours, once the optimiser has fixed the order of the stages."""

    def input_filter(self) -> Filter | None:
        """For a stage that `chooses_input`: the filter that the planner is to answer."""
        return None

    def follow(self, plan: Plan) -> None:
        """For the stage after the query: called with the plan that will give its input."""


class Alias(Stage):
    """A stage that expands into several, as `$sortByCount` does into `$group` and `$sort`."""

    def __init__(self, *parts: Stage) -> None:
        self.parts = parts


def expanded(stages: Sequence[Stage]) -> list[Stage]:
    return [part for stage in stages for part in (stage.parts if type(stage) is Alias else [stage])]


def namespaces_read(stages: list[Stage]) -> list[Namespace]:
    return [namespace for stage in stages for namespace in stage.reads]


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
