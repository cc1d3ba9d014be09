"""The documents that the search stages make. Only a search imports the engine."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from mongoemu.node.search.holds import listing
from mongoemu.query.context import Context, Variable
from mongoemu.query.pipeline.stage import Batches
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.node.operation import Operation


def run_stage(
    operation: Operation, context: Context, stage: str, spec: Document, meta: Variable
) -> Batches:
    """Run a search stage. As in mongod, on a missing collection it checks nothing."""
    if (collection := operation.collection(context.namespace)) is None:
        if stage != "$listSearchIndexes":
            _note_hint(operation, f"there is no collection {context.namespace}")
    elif collection.is_view_in_mongod:
        raise MongoError(40602, f"{stage} is only valid as the first stage in a pipeline")
    elif stage == "$listSearchIndexes":
        yield listing(operation.node, collection, spec)
    else:
        from mongoemu.node.search.searches import Searcher

        searcher = Searcher(operation, collection, partial(_note_hint, operation))
        yield from searcher.run(stage, spec, context.found.meta_fields, meta)


def _note_hint(operation: Operation, hint: str) -> None:
    """Record why hits may be missing, which Atlas does not say, for a failing test's report."""
    if (trace := (operation.driver or operation).trace) is not None:
        trace.hints[hint] = None
