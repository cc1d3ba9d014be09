"""$documents: a pipeline's input from an expression."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.parser import parse
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import OPTIMIZING, Batches, Stage, in_batches, transformed
from mongoemu.query.stages.reshaping import not_an_object
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_FIELD = "_tempDocumentsField"  # mongod's internal field for the array, seen in its errors


@stage("$documents", collectionless=True)
def _documents(spec: Any, context: Context) -> Stage:
    try:
        if spec == {}:
            raise MongoError(51270, f"Invalid empty sub-projection: {_FIELD}")
        expression = parse(spec, context)
    except MongoError as error:
        raise error.within("Invalid $documents") from None
    if expression.failure is not None:
        raise expression.failure.within(OPTIMIZING)

    def run(_: Batches) -> Batches:
        values = expression.evaluate({})
        if type(values) is not list:
            raise MongoError(5858203, "an array is expected")
        yield from transformed(_objects, in_batches(values))

    return Stage(run)


def _objects(values: list[Any]) -> list[Document]:
    for value in values:
        if type(value) is not dict:
            subject = "elements within the array passed to $documents"
            raise not_an_object(subject, value, {_FIELD: value})
    return values
