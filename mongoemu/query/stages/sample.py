"""$sample: documents chosen at random."""

import math
from itertools import islice
from typing import Any

from mongoemu.query.context import METADATA, Context
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import BATCH_SIZE, Batches, Stage, in_batches
from mongoemu.query.planner import Plan
from mongoemu_storage.records import Record
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import NUMBER_TYPES, Document, clamped_long


@stage("$sample", selects=True)
class Sample(Stage):
    holds = "input"
    samples = True

    def __init__(self, spec: Any, context: Context) -> None:
        self._random = context.environment.chance.random
        self._found = context.found
        if type(spec) is not dict:
            raise MongoError(28745, "the $sample stage specification must be an object")
        for name, value in spec.items():
            if name != "size":
                raise MongoError(28748, f"unrecognized option to $sample: {name}")
            if type(value) not in NUMBER_TYPES:
                raise MongoError(28746, "size argument to $sample must be a number")
        if not spec:
            raise MongoError(28749, "$sample stage must specify a size")
        self.limit = clamped_long(spec["size"])
        if self.limit < context.profile.smallest_sample:
            raise MongoError(28747, "size argument to $sample must not be negative")

    def draw(self, plan: Plan) -> list[Record] | None:
        """Sample a whole collection by trying random record ids; None if a scan is cheaper."""
        table, query = plan.table, plan.query
        if query.filter.spec or query.sort or query.skip or query.limit:
            return None
        ids = range(1, table.collection.next_id)
        if not table.count or "randVal" in self._found.meta_fields:
            return None
        guesses = 2 * self.limit * len(ids) // table.count
        if guesses > min(table.count // 10, 4 * BATCH_SIZE):
            return None
        tried = self._random.sample(ids, self.limit if len(ids) == table.count else guesses)
        records = list(islice(filter(None, map(table.get, tried)), self.limit))
        return records if len(records) == self.limit else None

    def run(self, batches: Batches) -> Batches:
        """Reservoir sampling that draws the gap to the next document to take (Li's algorithm L)."""
        size = self.limit
        kept: list[Document] = []
        threshold = 1.0
        position = -1  # of the next document to take, from this batch's start; negative until drawn
        for batch in batches if size else ():
            start = min(size - len(kept), len(batch))
            kept += batch[:start]
            while len(kept) == size and position < len(batch):
                if position >= 0:
                    kept[self._random.randrange(size)] = batch[position]
                    start = position + 1
                threshold *= math.exp(-self._random.expovariate(size))
                position = start + int(self._random.expovariate(-math.log1p(-threshold)))
            position -= len(batch)
            yield []
        self._random.shuffle(kept)
        if "randVal" in self._found.meta_fields:
            self._found.carries_metadata = True
            values = sorted((self._random.random() for _ in kept), reverse=True)
            kept = [
                {**document, METADATA: {**document.get(METADATA, {}), "randVal": value}}
                for document, value in zip(kept, values)
            ]
        yield from in_batches(kept)
