"""A fast path for a lone `$unwind`: each element is put between its record's other bytes."""

from collections.abc import Iterator
from itertools import chain, compress, repeat
from typing import Any

from mongoemu.execution.reads.excerpts import FEWEST_RECORDS
from mongoemu.execution.reads.reading import raw_bytes
from mongoemu.execution.reads.results import encode_results
from mongoemu.query.context import Context
from mongoemu.query.pipeline.stage import BATCH_SIZE, Stage
from mongoemu.query.planner.steps import Records
from mongoemu_storage.records import Record, column_of
from mongoemu_storage.values.codec.column_encoding import field_pieces, joined, with_lengths
from mongoemu_storage.values.codec.splicing import NotFound, around_field
from mongoemu_storage.values.columns import elements_of, field_of, kinds_of
from mongoemu_storage.values.types import Missing

_ARRAYS_OR_NOTHING = frozenset({list, Missing, type(None)})
_MOST_COPIED_BYTES = 4 * 1024 * 1024


def only_unwinds(stages: list[Stage], context: Context) -> bool:
    """Whether the stages are one `$unwind` of a top-level field, with no options."""
    if len(stages) != 1 or len((stage := stages[0]).unwinds or ()) != 1:
        return False
    has_metadata = context.found.meta_fields or context.found.carries_metadata
    return not (stage.written or stage.removed or has_metadata)


def unwound(stage: Stage, batches: Records) -> Iterator[list[Any]]:
    """Batches for `encode_unwound`: of encoded documents where possible, else of decoded ones."""
    assert stage.unwinds is not None
    for records in batches:
        try:
            yield from _rows(records, stage.unwinds[0])
        except NotFound:
            yield from stage.run(iter([column_of(records)]))


def encode_unwound(results: list[Any]) -> list[bytes]:
    return results if results and type(results[0]) is bytes else encode_results(results)


def _rows(records: list[Record], name: str) -> Iterator[list[bytes]]:
    """`NotFound`, before the first batch, if these records need the stage itself."""
    arrays, raws = field_of(column_of(records), name), raw_bytes(records)
    suits = len(records) >= FEWEST_RECORDS and kinds_of(arrays) <= _ARRAYS_OR_NOTHING
    if not suits or sum(map(len, raws)) > _MOST_COPIED_BYTES:
        raise NotFound
    if kinds_of(arrays) != {list}:
        are_arrays = [type(value) is list for value in arrays]
        arrays, raws = list(compress(arrays, are_arrays)), list(compress(raws, are_arrays))
    heads, tails = around_field(raws, name, arrays, 4, None)
    arounds = chain.from_iterable(map(repeat, zip(heads, tails), map(len, arrays)))
    elements = elements_of(arrays)
    step = min(BATCH_SIZE, _MOST_COPIED_BYTES // max(map(len, raws), default=1) + 1)
    for start in range(0, len(elements), step):
        fields = joined(field_pieces(name, elements[start : start + step]))
        yield with_lengths(list(map(bytes.join, fields, arounds)))
    yield []
