"""The table of aggregation stages: how each is compiled, and where in a pipeline it may stand."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from mongoemu.query.context import Context
from mongoemu.query.stages.nested_fields import Path
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.query.expressions import Expression
    from mongoemu.query.filters import Filter
    from mongoemu.query.spilling import Meter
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


Compiler = Callable[[Any, Context], Stage]
_C = TypeVar("_C", bound=Compiler)


class StageType:
    """A stage's compiler and its constraints."""

    def __init__(
        self,
        name: str,
        compile: Compiler,
        *,
        source: bool = False,  # stands first and makes its own documents; `run` gets no batches
        collectionless: bool = False,  # a source for `aggregate: 1`
        shown_as: str | None = None,  # the stage that mongod makes of it, and names in errors
        first: bool = False,
        last: bool = False,
        in_facet: bool = True,
        in_lookup: bool = True,
        in_union: bool = True,
        in_transaction: bool = True,
        in_update: bool = False,
        in_change_stream: bool = False,
        stable: bool = True,  # part of version 1 of the Stable API
    ) -> None:
        self.name = name
        self.compile = compile
        self.shown_as = shown_as or name
        self.source = source or collectionless
        self.collectionless = collectionless
        self.first = first or self.source
        self.last = last
        self.in_facet = in_facet and not (self.first or last)
        self.in_lookup = in_lookup
        self.in_union = in_union
        self.in_transaction = in_transaction
        self.in_update = in_update
        self.in_change_stream = in_change_stream
        self.stable = stable


STAGES: dict[str, StageType] = {}


def stage(name: str, **constraints: Any) -> Callable[[_C], _C]:
    """Register a stage's compiler. The constraints are `StageType`'s.

    The command layer registers the stages that report the server's state in the same way, with
    `source=True`, in modules that `commands/reads/aggregation.py` imports.
    There, `context.environment` is the operation.
    """

    def register(compiler: _C) -> _C:
        STAGES[name] = StageType(name, compiler, **constraints)
        return compiler

    return register
