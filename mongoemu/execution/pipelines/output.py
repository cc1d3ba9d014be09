"""The writing that `$out` and `$merge` ask for, through the same path as any other write."""

from typing import Any

from bson import ObjectId

from mongoemu.execution.catalog.creation import temporary_collection
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.kinds.time_series.options import SERIES_FIELDS, output_options
from mongoemu.execution.names import check_writable
from mongoemu.execution.pipelines.aggregation import EXECUTING, Aggregation
from mongoemu.execution.reads.reading import records_by_key
from mongoemu.execution.writes.batches import MAX_BATCH_SIZE
from mongoemu.execution.writes.insert_groups import insert_one
from mongoemu.execution.writes.statements import Statement
from mongoemu.execution.writes.writer import Writer
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.metadata import without_metadata
from mongoemu.query.paths import nested_field
from mongoemu.query.pipeline.stage import Batches
from mongoemu.query.stages.joins.subpipelines import estimated_bytes
from mongoemu.query.stages.output import Merge, Out
from mongoemu_storage.catalog import new_uuid
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.transactions.snapshots import Snapshot
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, UNDEFINED, Document, is_nullish

_OPERATORS = {"merge": "$set", "keepExisting": "$setOnInsert"}


async def write_output(aggregation: Aggregation) -> None:
    operation, context = aggregation.operation, aggregation.context
    stage = aggregation.stages[-1]
    if not operation.node.topology.writable:
        raise MongoError(codes.NotWritablePrimary, "not primary")
    if isinstance(stage, Out) and stage.timeseries is not None:
        stage.timeseries = SERIES_FIELDS(stage.timeseries, "$out.timeseries")
    batches = aggregation.batches(await aggregation.start())
    batches = (without_metadata(batch, context) for batch in batches)
    if (snapshot := operation.snapshot) is not None:
        batches, operation.snapshot = _read_at(snapshot, operation, batches), None
    try:
        if isinstance(stage, Merge):
            await _Merging(operation, stage, context).run(batches)
        elif isinstance(stage, Out):
            await _replace_collection(operation, stage, batches)
    except MongoError as error:
        raise error.within(EXECUTING) from None
    finally:
        operation.snapshot = snapshot


def _read_at(snapshot: Snapshot, operation: Operation, batches: Batches) -> Batches:
    """The pipeline sees the snapshot, while the writes between its batches see the present."""
    while True:
        operation.snapshot = snapshot
        try:
            batch = next(batches, None)
        finally:
            operation.snapshot = None
        if batch is None:
            return
        yield batch


def _refuse_dollar_database(namespace: Namespace) -> None:
    if "$" in namespace.db:
        raise MongoError(codes.InvalidNamespace, f"Invalid namespace: {namespace}")


async def _replace_collection(operation: Operation, stage: Out, batches: Batches) -> None:
    """Fill a temporary collection like the target, then rename it: readers see all or none."""
    catalog, target = operation.node.catalog, stage.target
    name = Namespace(target.db, f"tmp.agg_out.{new_uuid().as_uuid()}")
    _refuse_dollar_database(name)
    try:
        check_writable(target)
    except MongoError as error:
        message = f"error with target namespace: {error.message}"
        raise MongoError(codes.IllegalOperation, message) from None
    series = None
    if stage.timeseries is not None:
        entry = operation.collection(target)
        series = output_options(
            stage.timeseries, target, entry.options if entry else None, operation.profile
        )
    options, index_specs = shape = _shape(operation, target)
    options = series or options
    if options.get("capped"):
        raise MongoError(17152, f"namespace '{target}' is capped so it can't be used for $out")
    with temporary_collection(operation, name, options, index_specs) as temporary:
        writer = Writer(operation, name)
        for batch in batches:
            temporary.require_present()
            for part in _modest_parts(batch):
                writer.insert(part)
            await operation.checkpoint()
        async with operation.node.locks.exclusive(operation, target):
            temporary.require_present()
            if not codec.identical(_shape(operation, target), shape):
                message = (
                    f"options or indexes of target collection {target} changed during processing."
                )
                raise MongoError(codes.CommandFailed, message)
            catalog.rename(temporary, target)


def _modest_parts(batch: list[Document]) -> list[list[Document]]:
    """Split a batch, so that not too much is encoded before its size is checked."""
    if estimated_bytes(batch) > codec.MAX_DOCUMENT_BYTES:
        return [[document] for document in batch]
    return [batch] if batch else []


def _shape(operation: Operation, namespace: Namespace) -> list[Any]:
    """A collection's options, and the specifications of its indexes."""
    table = Writer(operation, namespace).table()
    if table is None:
        return [{}, None]
    return [table.collection.options, [index.spec for index in table.collection.indexes]]


class _Merging:
    """Writes for `$merge` in unordered batches, and stops after a batch with a failure."""

    def __init__(self, operation: Operation, stage: Merge, context: Context) -> None:
        _refuse_dollar_database(stage.target)
        self._writer = Writer(operation, stage.target)
        kind_of(operation.collection(stage.target)).check_use("$merge", stage.target)
        self._stage = stage
        self._profile = operation.profile
        self._collation = context.collation and context.collation.spec  # or else the target's

    async def run(self, batches: Batches) -> None:
        pending: list[tuple[Document, Document]] = []
        size = 0
        for batch in batches:
            pending += map(self._with_filter, batch)
            size += estimated_bytes(batch)
            if size >= codec.MAX_DOCUMENT_BYTES or len(pending) >= MAX_BATCH_SIZE:
                await self._write_batch(pending)
                pending, size = [], 0
            await self._writer.operation.checkpoint()
        await self._write_batch(pending)

    def _with_filter(self, document: Document) -> tuple[Document, Document]:
        if "_id" not in document and "_id" in self._stage.on:
            document = {**document, "_id": ObjectId()}
        spec = {}
        for name, path in self._stage.on.items():
            value = nested_field(document, path)
            problem = f"$merge write error: 'on' field '{name}'"
            if type(value) is list:
                raise MongoError(51185, f"{problem} is an array")
            if is_nullish(value) and not self._takes_null(value):
                raise MongoError(51132, f"{problem} cannot be missing, null, undefined or an array")
            spec[name] = None if value is MISSING else value
        return document, spec

    def _takes_null(self, value: Any) -> bool:
        """Whether `$merge` accepts a null or missing `on` value, which a sparse index rules out."""
        table = self._writer.table()
        specs = [index.spec for index in table.collection.indexes] if table else []
        sparse = [
            spec.get("sparse") for spec in specs if spec["key"].keys() == self._stage.on.keys()
        ]
        return (
            self._profile.merges_on_null and value is not UNDEFINED and not (sparse and all(sparse))
        )

    async def _write_batch(self, pending: list[tuple[Document, Document]]) -> None:
        failure = None
        all_matched = True
        for document, spec in pending:
            try:
                all_matched &= await self._write(document, spec)
            except MongoError as error:
                failure = failure or error
                self._writer.operation.check_interrupt()
            await self._writer.operation.checkpoint()
        if failure is not None:
            raise self._explained(failure)
        if not all_matched and self._stage.when_not_matched == "fail":
            raise MongoError(
                codes.MergeStageNoMatchingDocument,
                "$merge could not find a matching document in the target collection for at least "
                "one document in the source collection",
            )

    async def _write(self, document: Document, spec: Document) -> bool:
        """Merge one document. Returns whether it matched an existing one."""
        stage = self._stage
        inserts = stage.when_not_matched == "insert"
        options: Document = {"collation": self._collation} if self._collation else {}
        update: Any = {"_id": None, **document} if "_id" in document else document
        if stage.when_matched in _OPERATORS:
            found = self._found_at_once(document, spec)
            if found:
                document = _differing(document, found[0].document)
            elif found is not None and inserts and self._profile.merge_sorts_new_fields:
                self._writer.insert([spec | dict(sorted(document.items()))], upserting=True)
                return False
            update = {_OPERATORS[stage.when_matched]: document}
            if self._profile.merge_sorts_new_fields:
                options["upsert"], inserts = inserts, False
        elif stage.when_matched == "pipeline":
            stage.let.bind(document)
            update = stage.pipeline
            cells = stage.let.variables.items()
            options["c"] = {name: cell.value for name, cell in cells if cell.value is not MISSING}
        if stage.when_matched != "fail":
            statement = Statement(self._writer, spec, update, False, options)
            try:
                await statement.run()
            except MongoError as error:
                if "aggregate" in self._profile.executor_in_errors:
                    statement.executor_error(error, "update")
                raise
            if statement.matched:
                return True
        if inserts:
            try:
                await insert_one(self._writer, document)
            except MongoError as error:
                is_upsert = stage.when_matched != "fail" and error.code == codes.DuplicateKey
                if is_upsert and "aggregate" in self._profile.executor_in_errors:
                    raise error.within("Plan executor error during update") from None
                raise
        return False

    def _found_at_once(self, document: Document, spec: Document) -> list[Record] | None:
        """The target document by `_id`, if the merge can just copy fields into it; otherwise None.

        Compiling an update of every field takes far longer than the write.
        """
        table, names = self._writer.table(), "".join(document)
        if table is None or table.collection.claims or self._collation or "_id" not in spec:
            return None
        operation = self._writer.operation
        plain = names.isascii() and all(map(str.isidentifier, document))
        return records_by_key(operation, table, spec) if plain and not operation.trace else None

    def _explained(self, error: MongoError) -> MongoError:
        if error.code == codes.ImmutableField:
            return error.within(
                "$merge failed to update the matching document, did you attempt to "
                "modify the _id or the shard key?"
            )
        if error.code != codes.DuplicateKey:
            return error
        if (
            self._stage.when_matched == "fail"
            and error.details["keyPattern"].keys() == self._stage.on.keys()
        ):
            return error.within(
                "$merge with whenMatched: fail found an existing document "
                "with the same values for the 'on' fields"
            )
        return error.within("$merge failed due to a DuplicateKey error")


def _differing(new: Document, old: Document) -> Document:
    return {n: value for n, value in new.items() if not codec.identical(value, old.get(n, MISSING))}
