"""Keeps pipelines from building documents that are far larger than the memory they take.

A stage can put one value in many places. That costs nothing until the result is encoded or
compared, and a few such stages in a row make gigabytes.
"""

from mongoemu.query.expressions.data_size import checked_size
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu_storage.values import codec

_HARMLESS_PATHS = 10  # paths in a spec; each can at most double a document
_PATH_START = b"\0$"  # how a string that starts with "$" looks in BSON
_LARGE_BYTES = 64 * 1024


def mark_explosive(stages: list[Stage]) -> None:
    paths = 0
    for stage in stages:
        if stage.copies_values:
            paths += codec.encode({"": stage.spec}).count(_PATH_START)
            stage.may_explode = paths > _HARMLESS_PATHS


def watched(name: str, batches: Batches) -> Batches:
    """Check the size of each batch's last result. If it is large, check and yield each alone."""
    for batch in batches:
        if not batch or checked_size(batch[-1], name) < _LARGE_BYTES or len(batch) == 1:
            yield batch
        else:
            for document in batch:
                checked_size(document, name)
                yield [document]
