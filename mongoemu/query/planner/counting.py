"""Counting a plan's records, without reading them where the table or an index knows."""

from collections.abc import Iterator

from mongoemu.query.filters.nodes import ALWAYS_TRUE
from mongoemu.query.planner.plans import Plan
from mongoemu.query.planner.steps import CollectionScan, Fetch
from mongoemu.query.planner.steps.index_scans import IndexScan
from mongoemu.query.planner.steps.lookups import Lookup
from mongoemu_storage.collection import Collection
from mongoemu_storage.values.types import Document

_BLANKS_A_BATCH = 10_000


def partial_counts(plan: Plan) -> Iterator[int]:
    """Yield numbers whose sum is the plan's count, so that other clients can run in between."""
    root, table = plan.root, plan.table
    if type(table) is not Collection or root.condition is not ALWAYS_TRUE:
        yield from map(len, plan.batches())
    elif type(root) is CollectionScan:
        yield table.count
    elif type(root) is Lookup:
        root.keys_examined = root.index.count(root.key, None)
        yield root.keys_examined
    elif type(root) is Fetch and type(scan := root.inputs[0]) is IndexScan and scan.is_one_range:
        ((low, high),) = scan.ranges()
        while high is not None and not scan.definition.multiple_keys:
            if scan.index.order_some():
                break
            yield 0
        table.require_index(scan.index)
        if scan.definition.multiple_keys:
            yield from map(len, plan.batches())
        else:
            scan.keys_examined = scan.index.count(low, high)
            yield scan.keys_examined
    else:
        yield from map(len, plan.batches())


def blank_documents(plan: Plan) -> Iterator[list[Document]]:
    """An empty document for each of the plan's records, for a stage that only counts them."""
    for count in partial_counts(plan):
        for start in range(0, count + 1, _BLANKS_A_BATCH):
            yield [{}] * min(_BLANKS_A_BATCH, count - start)
