"""$facet: several pipelines on the same input, and one document of their results."""

from itertools import tee
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.metadata import without_metadata
from mongoemu.query.pipeline import compile_stages
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.selection import Match
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu.query.stages.joins.subpipelines import (
    MAX_RESULT_BYTES,
    check_pipeline_name,
    estimated_bytes,
    inner_pipeline,
)
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, type_name


@stage("$facet", in_facet=False, drops_scores=True, subpipelines=dict.values)
class Facet(Stage):
    def __init__(self, spec: Any, context: Context) -> None:
        if type(spec) is not dict or not spec:
            message = "the $facet specification must be a non-empty object, but found: $facet: "
            raise MongoError(40169, message + render(spec))
        for name, specs in spec.items():
            _check_facet(name, specs)
        self._context = context
        parsed = {
            str(name): compile_stages(specs, context, "in_facet") for name, specs in spec.items()
        }
        if any(type(s) is Match and s.searches_text for stages in parsed.values() for s in stages):
            raise MongoError(40218, "query requires text score metadata, but it is not available")
        self._facets = {name: inner_pipeline(stages, context) for name, stages in parsed.items()}
        self.reads = tuple(read for facet in self._facets.values() for read in facet.reads)

    def run(self, batches: Batches) -> Batches:
        """Advance the facets in turn, so that little input has to be buffered for the slowest."""
        result: dict[str, list[Document]] = {name: [] for name in self._facets}
        inputs = tee(batches, len(result))
        running = {name: facet.run(own) for (name, facet), own in zip(self._facets.items(), inputs)}
        del inputs  # or a facet that has ended would hold all the input after it
        size = 0
        while running:
            for name in list(running):
                batch = next(running[name], None)
                if batch is None:
                    del running[name]
                    continue
                batch = without_metadata(batch, self._context)
                result[name] += batch
                size += estimated_bytes(batch)
                if size > MAX_RESULT_BYTES:
                    raise MongoError(
                        4031700,
                        f"document constructed by $facet is {size} bytes, "
                        f"which exceeds the limit of {MAX_RESULT_BYTES} bytes",
                    )
                yield []
        for _ in batches:  # drain the input: mongod raises its errors even if no facet reads it
            yield []
        yield [result]


def _check_facet(name: str, specs: Any) -> None:
    check_pipeline_name("$facet", name)
    if type(specs) is not list:
        message = f"arguments to $facet must be arrays, {name} is type {type_name(specs)}"
        raise MongoError(40170, message)
    for position, spec in enumerate(specs):
        if type(spec) is not dict:
            raise MongoError(
                40171,
                f"elements of arrays in $facet spec must be non-empty objects, {name} argument "
                f"contained an element of type {type_name(spec)}: {position}: {render(spec)}",
            )
