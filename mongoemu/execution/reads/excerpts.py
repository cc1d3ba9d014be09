"""A fast path for results that differ from stored documents in only a few fields.

The stages get an excerpt: just the fields that they read or change. Their output is then spliced
into the record's bytes, so the other fields are never encoded again.
"""

from collections.abc import Collection, Iterable

from mongoemu.execution.reads.reading import raw_bytes
from mongoemu.execution.reads.results import check_depth, encode_results, may_be_deep
from mongoemu.query.context import METADATA, Context
from mongoemu.query.metadata import own_fields
from mongoemu.query.pipeline.stage import WHOLE, Stage
from mongoemu_storage.records import Record, column_of, documents_of
from mongoemu_storage.values.codec.splicing import NotFound, Splice
from mongoemu_storage.values.columns import field_of, kinds_of, shapes_of, with_known_fields
from mongoemu_storage.values.types import MISSING, Document, Missing

FEWEST_RECORDS = 16

_REST = "\0rest"
"""The last key of an excerpt, which holds its record. Fields that come after it are new."""
_BYTES_A_CHANGE = 100  # splicing a field takes about as long as encoding this many bytes


class Excerpts:
    def __init__(self, read: Iterable[str], changed: Iterable[str]) -> None:
        self._changed = list(dict.fromkeys(changed))
        self._names = list({*read, *self._changed})
        self._met: set[str] = set()  # the names that some stored document has had

    def take(self, records: list[Record]) -> list[Document]:
        """Excerpts, or the whole documents where those cost no more."""
        documents = column_of(records)
        if not records or len(records[0].raw) < _BYTES_A_CHANGE * len(self._changed):
            return documents
        excerpts: list[Document] = [{} for _ in records]
        fields = {name: field_of(documents, name) for name in self._names}
        for name, values in fields.items():
            if kinds_of(values) != {Missing}:
                self._met.add(name)
                for excerpt, value in zip(excerpts, values):
                    if value is not MISSING:
                        excerpt[name] = value
        for excerpt, record in zip(excerpts, records):
            excerpt[_REST] = record
        return with_known_fields(excerpts, fields)

    def encode(self, results: list[Document]) -> list[bytes]:
        """What the stages made of one batch from `take`, or of whole documents."""
        if not are_excerpts(results):
            return encode_results(results)
        try:
            raws = self._splice(results)
        except NotFound:
            return encode_results(list(map(self._whole, results)))
        if may_be_deep(raws):
            check_depth(results)
        return raws

    def _splice(self, results: list[Document]) -> list[bytes]:
        shapes = shapes_of(results)
        if len(shapes) == 1:
            return self._splice_alike(results, *shapes)
        by_shape: dict[tuple[str, ...], list[Document]] = {shape: [] for shape in shapes}
        their_shapes = list(map(tuple, results))
        for shape, result in zip(their_shapes, results):
            by_shape[shape].append(result)
        raws = {shape: iter(self._splice_alike(alike, shape)) for shape, alike in by_shape.items()}
        return [next(raws[shape]) for shape in their_shapes]

    def _splice_alike(self, results: list[Document], shape: tuple[str, ...]) -> list[bytes]:
        end = shape.index(_REST)
        records = field_of(results, _REST)
        splice = Splice(raw_bytes(records))
        for name in filter(self._met.__contains__, self._changed):
            new = field_of(results, name) if name in shape[:end] else None
            splice.replace(name, field_of(documents_of(records), name), new)
        for name in shape[end + 1 :]:
            splice.append(name, field_of(results, name))
        return splice.documents()

    def _whole(self, result: Document) -> Document:
        names = list(result)
        in_place = names[: names.index(_REST)]
        whole: Document = own_fields(result[_REST].document).copy()
        for name in self._changed:
            if name not in in_place:
                whole.pop(name, None)
        whole.update(result)
        del whole[_REST]
        return whole


def without_fields(records: list[Record], names: Collection[str]) -> list[bytes] | None:
    """The records' bytes without some top-level fields; None if they should be re-encoded."""
    if len(records[0].raw) < _BYTES_A_CHANGE * len(names):
        return None
    documents, splice = column_of(records), Splice(raw_bytes(records))
    try:
        for name in names:
            if kinds_of(values := field_of(documents, name)) != {Missing}:
                splice.replace(name, values, None)
    except NotFound:
        return None
    return splice.documents()


def are_excerpts(batch: list[Document]) -> bool:
    return bool(batch) and _REST in batch[0]


def excerpts_for(stages: list[Stage], context: Context) -> Excerpts | None:
    """The `Excerpts` for these stages; None unless each declares all that it reads and changes."""
    read = {METADATA} if context.found.carries_metadata else set()
    changed: list[str] = []
    # An unwound array is cut out first, or each of its documents would copy it.
    for stage in sorted(stages, key=lambda stage: not stage.unwinds):
        changes, needs = stage.changed, stage.needs()
        if changes is None or WHOLE in needs or stage.may_explode or stage.intake:
            return None
        read.update(path[0] for path in needs)
        changed += changes
    return Excerpts(read, changed)
