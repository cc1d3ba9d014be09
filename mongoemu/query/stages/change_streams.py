"""Where the stages of change streams may stand. Their work is done in `mongoemu.changes`."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Stage
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

STREAM_STAGE = "$changeStream"
SPLIT_STAGE = "$changeStreamSplitLargeEvent"


@stage(
    STREAM_STAGE,
    shown_as="$_internalChangeStreamOplogMatch",
    source=True,
    in_view=False,
    in_lookup=False,
    in_union=False,
)
def _misplaced_stream(_: Any, __: Context) -> Stage:
    """`aggregate` handles a leading `$changeStream` itself, so one that gets here is refused."""
    return Stage(iter)


@stage(
    SPLIT_STAGE,
    in_facet=False,
    in_lookup=False,
    in_union=False,
    in_change_stream=True,
    stable=False,
)
def _split(spec: Any, context: Context) -> Stage:
    if spec != {}:
        raise MongoError(7182800, f"{SPLIT_STAGE} spec should be an empty object")
    if not context.in_change_stream:
        message = f"{SPLIT_STAGE} can only be used in a {STREAM_STAGE} pipeline"
        raise MongoError(codes.IllegalOperation, message)
    return Stage(iter)
