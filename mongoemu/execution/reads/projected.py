"""A find's projection, with what it takes from the plan: `$meta` values, or the keys themselves."""

from collections.abc import Callable
from typing import Any

from bson import Int64

from mongoemu.execution.reads.excerpts import FEWEST_RECORDS, Excerpts, without_fields
from mongoemu.execution.reads.inclusions import only_keeps, with_only_fields
from mongoemu.execution.reads.plan_cursors import Encoder
from mongoemu.execution.shapes import compiled_once
from mongoemu.node.operation import Operation
from mongoemu.query.context import METADATA, Context
from mongoemu.query.indexes import definition_of
from mongoemu.query.indexes.duplicates import collated
from mongoemu.query.metadata import provide
from mongoemu.query.planner import Plan, Query
from mongoemu.query.planner.covering import covered_paths, from_keys
from mongoemu.query.projections import Transform, find_transform, parse_projection
from mongoemu.query.projections.parser import FindParser
from mongoemu_storage.records import Record, column_of, documents_of
from mongoemu_storage.values.codec import encode_many
from mongoemu_storage.values.errors import bad_value
from mongoemu_storage.values.types import MISSING, Document

_FEWEST_BY_COLUMN = 128


def _sort_key(plan: Plan, record: Record) -> list[Any]:
    query, documents = plan.query, [record.document]
    if query.sort is None:
        return []
    if query.filter.metadata is not None:
        documents = query.filter.metadata.attach(documents)
    return [collated(value, query.context.collator) for (value,) in query.sort.columns(documents)]


def _record_id(plan: Plan | None, record: Record) -> Any:
    """A record's `$recordId`. In a clustered collection that is the key of its `_id`."""
    if plan is None or "clusteredIndex" not in plan.table.collection.options:
        return Int64(record.id)
    from mongoemu.changes import keystring

    collator = definition_of(plan.table.collection.indexes[0]).collator
    return keystring.encode([collated(record.document["_id"], collator)])[0][:-1]


_METADATA: dict[str, Callable[[Plan, Record], Any]] = {
    "recordId": _record_id,
    "indexKey": lambda plan, record: plan.key_of(record.document) or MISSING,
    "sortKey": _sort_key,
}


def _compile(spec: Document, context: Context) -> tuple[FindParser, Transform]:
    context.has_records = True
    parser = parse_projection(spec, context, None)
    return parser, find_transform(parser)


def projecting_encoder(operation: Operation, query: Query) -> Encoder:
    """For a find with a `projection`, `showRecordId` or both."""
    options = operation.arguments
    if not options.get("projection"):
        return _with_record_ids(operation, documents_of)
    if shared := compiled_once(operation, _compile, options["projection"], query.context):
        (parser, transform), wanted = shared, []
    else:
        query.context.has_records = True
        parser = parse_projection(options["projection"], query.context, query.filter)
        wanted = [name for name in _METADATA if provide(query.context, name)]
        transform = find_transform(parser)
    if "sortKey" in wanted and query.sort is None:
        raise bad_value("cannot use sortKey $meta projection without a sort")
    coverable = parser.includes and not parser.array_cuts
    only_drops = not (parser.includes or parser.array_cuts or query.context.found.carries_metadata)
    regular = True  # until a batch cannot be encoded by column

    def project(records: list[Record]) -> list[Document]:
        plan = operation.plan
        if plan is not None and wanted:
            return transform([with_metadata(plan, record, wanted) for record in records])
        if plan is not None and coverable and (paths := covered_paths(plan, parser.tree)):
            return from_keys(paths, documents_of(records))
        return transform(column_of(records))

    def picks_stored_fields() -> bool:
        if not coverable or not only_keeps(parser.tree) or query.context.found.carries_metadata:
            return False
        return operation.plan is None or not covered_paths(operation.plan, parser.tree)

    def encode(records: list[Record]) -> list[bytes]:
        nonlocal regular
        if len(records) >= _FEWEST_BY_COLUMN and regular and picks_stored_fields():
            if raws := with_only_fields(records, parser.tree):
                return raws
            regular = False
        if len(records) < FEWEST_RECORDS or not only_drops:
            return encode_many(project(records))
        if all(node is False for node in parser.tree.values()):
            return without_fields(records, parser.tree) or encode_many(project(records))
        excerpts = Excerpts((), parser.tree)
        return excerpts.encode(transform(excerpts.take(records)))

    return _with_record_ids(operation, project) if options.get("showRecordId") else encode


def _with_record_ids(
    operation: Operation, project: Callable[[list[Record]], list[Document]]
) -> Encoder:
    return lambda records: encode_many(
        [
            {**d, "$recordId": _record_id(operation.plan, record)}
            for d, record in zip(project(records), records)
        ]
    )


def key_encoder(operation: Operation) -> Encoder:
    """For a find with `returnKey`, which keeps of its projection only the sort key."""
    projection = operation.arguments.get("projection", {})
    names = [name for name, value in projection.items() if value == {"$meta": "sortKey"}]

    def key_of(record: Record) -> Document:
        plan = operation.plan
        if plan is None:
            return {}
        return plan.key_of(record.document) | {name: _sort_key(plan, record) for name in names}

    return lambda records: encode_many(list(map(key_of, records)))


def with_metadata(plan: Plan, record: Record, wanted: list[str]) -> Document:
    values = {name: _METADATA[name](plan, record) for name in wanted}
    return {**record.document, METADATA: record.document.get(METADATA, {}) | values}
