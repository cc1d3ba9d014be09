"""A compiled stage: how it runs, and what the optimiser may know about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import partial
from typing import TYPE_CHECKING, Any

from mongoemu.query.nested_fields import Path
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.query.expressions import Expression
    from mongoemu.query.filters import Filter
    from mongoemu.query.pipeline.spilling import Meter
    from mongoemu_storage.namespaces import Namespace

Batches = Iterator[list[Document]]
"""Documents in flight. Long work yields an empty batch, so that its driver can serve others."""

Transform = Callable[[list[Document]], list[Document]]

WHOLE: Path = ()
BATCH_SIZE = 1000
OPTIMIZING = "Failed to optimize pipeline"


class Stage:
    """A compiled stage. `run` is lazy, and a sub-pipeline calls it many times."""

    name = ""
    spec: Any = None
    reads: tuple[Namespace, ...] = ()  # collections and views besides the pipeline's input
    writes: tuple[Namespace, ...] = ()
    inner: Sequence[Stage] = ()  # the stages of its sub-pipeline
    one_to_one = False  # gives one document for each, so `$skip` and `$limit` may go ahead of it
    may_explode = False  # its results have to be measured; see `growth`
    meter: Meter | None = None  # runs it, if it may not use the disk
    slot_based = False  # mongod runs it in its slot-based engine; see `engines`
    failure: MongoError | None = None  # met in folding constants; errors in parsing outrank it
    written: Sequence[Path] = ()  # the fields that it sets
    replaces = False  # no field passes through it but those that it needs
    sorts = False  # mongod puts a `$sort` before it
    sorts_by: Sequence[tuple[str, int]] = ()  # the order in which it first puts its input
    removed: Set[Path] = frozenset()  # the fields that it may remove
    intake: tuple[Transform, ...] = ()  # what mongod does to documents on their way to it

    def __init__(self, run: Callable[[Batches], Batches]) -> None:
        self._run = run

    def run(self, batches: Batches) -> Batches:
        return self._run(batches)

    def keeps(self, path: str) -> bool:
        """Whether a `$match` on the path may go ahead of it."""
        return False

    def renamed_from(self, path: str) -> str | None:
        """The path in its input whose value it copies to this one, if any."""
        return None

    def needs(self) -> set[Path]:
        """The paths that it reads; `WHOLE` if it reads more than can be named."""
        return {WHOLE}

    def changes(self) -> Iterable[str] | None:
        """The top-level fields that it may change, if it hands each batch on with all others."""
        return None

    def expressions(self) -> list[Expression]:
        """Those that it evaluates, if the slot-based engine can run it."""
        return []

    def input_filter(self) -> Filter | None:
        """The query by which a first stage chooses the documents that it is to be given."""
        return None

    def firsts_by(self) -> str | None:
        """A path, if of the documents with one value there it needs only the first."""
        return None

    def hold(self, paths: set[Path]) -> None:
        """Leave `MISSING` in the place of these fields when it removes them, for a later stage."""
        raise NotImplementedError

    def settle(self, earlier: list[Stage], following: Stage | None) -> None:
        """Learn its neighbours, once their order is final."""


class Alias(Stage):
    """A stage that stands for several. A pipeline takes those in its place."""

    def __init__(self, *parts: Stage) -> None:
        self.parts = parts


def each_batch(transform: Transform) -> Stage:
    """A stage that keeps nothing from one batch to the next."""
    return Stage(partial(transformed, transform))


def transformed(transform: Transform, batches: Batches, ahead: int = 0) -> Batches:
    """A document's error comes only once those before it are taken, as a reader may stop first.

    The first few of a batch may be made `ahead` of that.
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
