"""One update or delete statement: find each match and change it, with no checkpoint between."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.reads.reading import make_plan, records_by_key
from mongoemu.execution.rules import query_context
from mongoemu.execution.writes.writer import Writer
from mongoemu.node import arguments
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context, Variable
from mongoemu.query.fields import BOOL, OBJECT, Kind, array_of, passing, sees_null
from mongoemu.query.filters import compile_filter
from mongoemu.query.planner import Query
from mongoemu.query.turns import in_turns, may_be_slow
from mongoemu.query.updates import Update, compile_update
from mongoemu_storage.collection import Collection
from mongoemu_storage.conflicts import Blocked
from mongoemu_storage.records import Record
from mongoemu_storage.scans import growing_sizes
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, failed_to_parse, type_mismatch
from mongoemu_storage.values.types import Document, is_true

_ISOLATION = ("$isolated", "$atomic")
_GUIDANCE = frozenset({"sort", "hint", "collation"})
_WRITES_A_CHECKPOINT = 64
_BATCH_BYTES = 2 * 1024 * 1024
_LARGE_BYTES = 32 * 1024  # the write of such a document is followed by a checkpoint of its own
_SYSTEM_VARIABLES = ("ROOT", "REMOVE", "NOW", "CLUSTER_TIME", "USER_ROLES", "SEARCH_META")
_DELETED_TOGETHER = 10
_COMPUTED_AHEAD = 64  # documents for which a slow update is computed before writing
_MOST_LOST_RACES = 3  # after this many retries, a slow update locks other writers out

_Outcome = tuple[Document, Document | None] | MongoError


@sees_null
@passing(dict)
def update_spec(value: Any, path: str) -> Any:
    if type(value) is list:
        for stage in value:
            if type(stage) is not dict:
                raise type_mismatch("Each element of the 'pipeline' array must be an object")
    elif type(value) is not dict:
        raise failed_to_parse("Update argument must be either an object or an array")
    return value


QUERY_OPTIONS: dict[str, Kind] = {"hint": arguments.hint, "collation": OBJECT}
UPDATE_OPTIONS: dict[str, Kind] = {
    **QUERY_OPTIONS,
    "arrayFilters": array_of(OBJECT),
    "upsert": BOOL,
    "sort": OBJECT,
}


def is_isolated(operation: Operation, spec: Document) -> bool:
    """Whether a filter asks for `$isolated`, and is allowed to."""
    if "$isolated" not in spec and "$atomic" not in spec:
        return False
    return not operation.strict and any(is_true(spec.get(name)) for name in _ISOLATION)


def _largest_batch(collection: Collection) -> int:
    """A batch keeps the old versions of its records in memory, so large ones come few at a time."""
    return _BATCH_BYTES * (collection.count + 1) // (collection.size + 1) + 1


def _in_whole_groups(batches: Iterable[list[Record]]) -> Iterator[list[Record]]:
    """The records in the groups that mongod deletes together. An error spares a partial group."""
    gathered: list[Record] = []
    for records in batches:
        gathered += records
        whole = len(gathered) - len(gathered) % _DELETED_TOGETHER
        yield gathered[:whole]
        del gathered[:whole]
    yield gathered


def _with_constants(constants: Document, update: Any, context: Context) -> Context:
    """Add the constants `c` of a pipeline update to the scope, which the filter shares."""
    from mongoemu.query.expressions.parser import check_variable_name

    if type(update) is not list:
        raise MongoError(51198, "Constant values may only be specified for pipeline updates")
    for name in constants:
        check_variable_name(name, system=True)
        if name in _SYSTEM_VARIABLES:
            raise MongoError(17275, "Can't redefine a non-user-writable variable")
    return context.scope({name: Variable(v, constant=True) for name, v in constants.items()})


class Statement:
    """An update, or a delete if `update` is None. It is compiled when made, and runs once.

    `options` may hold `QUERY_OPTIONS`, `UPDATE_OPTIONS` and a pipeline's constants, `c`.
    """

    matched = 0
    modified = 0
    before: Record | None = None  # the last match
    after: Record | None = None  # what that became, or what was upserted
    update: Update | None = None
    skips_blocked = False  # skip documents that a transaction has written, instead of waiting
    _executing = False
    _outcomes: dict[Record, _Outcome] | None = None  # of a slow update, computed ahead
    _query: Query | None = None

    def __init__(
        self, writer: Writer, spec: Document, update: Any, multi: bool, options: Document
    ) -> None:
        operation = writer.operation
        self.writer = writer
        self.options = options
        self.multi = multi
        self.upsert = options.get("upsert", False)
        self.context = context = query_context(
            operation, writer.namespace, options.get("collation")
        )
        if "c" in options:
            self.context = context = _with_constants(options["c"], update, context)
        if ("$isolated" in spec or "$atomic" in spec) and not operation.strict:
            spec = {name: value for name, value in spec.items() if name not in _ISOLATION}
        entry = operation.collection(writer.namespace)
        if entry is not None and entry.source.options:
            kind_of(entry).check_statement(spec, update, options)
        try:
            self.filter = compile_filter(spec, context)
        except MongoError:
            if update is not None:  # an error in the update is reported first
                self.filter = compile_filter({}, context)
                self._compile_update(update, options)
            raise
        if update is not None:
            self.update = self._compile_update(update, options)
            if type(update) is list and may_be_slow(context):
                self._outcomes = {}
        self._needs_plan = bool(context.found.filter_operators) or not _GUIDANCE.isdisjoint(options)
        if self._needs_plan:
            self.query()  # plan now, to raise its errors

    def query(self) -> Query:
        if self._query is None:
            sort, hint = self.options.get("sort") or None, self.options.get("hint")
            self._query = Query(self.filter, self.context, sort, 0, int(not self.multi), hint)
        return self._query

    @property
    def upserted(self) -> Record | None:
        return self.after if self.before is None else None

    async def run(self) -> None:
        operation = self.writer.operation
        if operation.trace is not None:
            operation.trace.add_statement(self)
        write = self._delete if self.update is None else self._update
        node, may_race = operation.node, operation.transaction is None
        while True:
            log_end = node.log.end
            table = self.writer.table()
            if table is not None and not await self._write_matches(table, write):
                continue
            if self.matched or not self.upsert:
                return
            assert self.update is not None
            self._executing = True
            new = [self.update.upsert()] if self._outcomes is None else await self._slow_upsert()
            try:
                (self.after,) = self.writer.insert(new, upserting=True)
                return
            except Blocked as blocked:
                await operation.wait_for_end(blocked.holder)
            except MongoError as error:
                if error.code != codes.DuplicateKey or not may_race or node.log.end == log_end:
                    raise
                may_race = False  # another may have upserted it during the search: look once more

    def executor_error(self, error: MongoError, step: str) -> MongoError:
        """An error of `run`, as `findAndModify` and `bulkWrite` report it."""
        if self._executing and error.code != codes.WriteConflict:
            return error.within(f"Plan executor error during {step}")
        return error

    def _compile_update(self, spec: Any, options: Document) -> Update:
        context = self.context
        has_expr = "$expr" in context.found.filter_operators
        update = compile_update(spec, context, self.filter, options.get("arrayFilters"))
        if self.upsert and has_expr:
            message = "$expr is not allowed in the query predicate for an upsert"
            raise MongoError(codes.QueryFeatureNotAllowed, message)
        if self.multi and update.is_replacement:
            raise failed_to_parse("multi update is not supported for replacement-style update")
        return update

    async def _write_matches(self, table: Table, write: Callable[[Table, Record], None]) -> bool:
        """Write each match. Returns False if another writer took the only one: search again."""
        operation = self.writer.operation
        few = None if self._needs_plan else records_by_key(operation, table, self.filter.spec)
        if few is None:
            plan = make_plan(operation, table, self.query())
            most = _largest_batch(table.collection)
            few = plan.at_once(most)
        self._executing = True
        if few is None:
            sizes = (min(size, most) for size in growing_sizes()) if self.multi else None
        batches: Iterable[list[Record]] = plan.batches(sizes) if few is None else (few,)
        grouping = self._deletes_in_groups(table) if self.multi else None
        for records in batches if grouping is None else _in_whole_groups(batches):
            if grouping is not None:
                records = await self._delete_groups(grouping, records)
            for place, found in enumerate(records):
                if self._outcomes is not None:
                    await self._compute_ahead(table, records[place : place + _COMPUTED_AHEAD])
                while record := self._current(table, found):
                    try:
                        write(table, record)
                        break
                    except Blocked as blocked:
                        if self.skips_blocked:
                            break
                        await operation.wait_for_end(blocked.holder)
                        if self._outcomes is not None:
                            await self._compute_ahead(table, [found])
                if not self.multi:
                    return record is not None
                if not self.matched % _WRITES_A_CHECKPOINT or len(found.raw) > _LARGE_BYTES:
                    await operation.checkpoint()
            await operation.checkpoint()
        return True

    def _deletes_in_groups(self, table: Table) -> Collection | None:
        """The collection, if mongod would batch this statement's deletes into shared commits."""
        if self.update is not None or not isinstance(table, Collection):
            return None
        has_images = table.options.get("changeStreamPreAndPostImages", {}).get("enabled")
        return None if has_images else table

    async def _delete_groups(self, collection: Collection, records: list[Record]) -> list[Record]:
        """Delete in groups, one commit each. Returns the records that a transaction blocked."""
        blocked: list[Record] = []
        for start in range(0, len(records), _DELETED_TOGETHER):
            found = records[start : start + _DELETED_TOGETHER]
            if self.context.profile.batches_deletes_in_reverse:
                found.reverse()
            if group := [record for each in found if (record := self._current(collection, each))]:
                try:
                    self.writer.delete_together(collection, group)
                    self.matched += len(group)
                except Blocked:
                    blocked += group
            await self.writer.operation.checkpoint()
        return blocked

    async def _slow_upsert(self) -> list[Document]:
        """Compute the document to upsert, letting other clients run meanwhile."""
        assert self.update is not None
        documents = []
        for batch in in_turns(([upsert()] for upsert in [self.update.upsert]), self.context):
            documents += batch
            await self.writer.operation.checkpoint()
        return documents

    async def _compute_ahead(self, table: Table, upcoming: list[Record]) -> None:
        """Compute a slow update for the next records while others run; again if they write."""
        assert self._outcomes is not None
        for _ in range(_MOST_LOST_RACES):
            record = self._current(table, upcoming[0])
            if record is None or record in self._outcomes:
                return
            self._outcomes.clear()
            for _ in in_turns(self._computing([record, *upcoming[1:]]), self.context):
                await self.writer.operation.checkpoint()

    def _computing(self, records: list[Record]) -> Iterator[list[None]]:
        assert self.update is not None and self._outcomes is not None
        for record in records:
            try:
                self._outcomes[record] = self.update.apply(record.document)
            except MongoError as error:
                self._outcomes[record] = error  # the records before it are still to be written
                return
            yield []

    def _current(self, table: Table, found: Record) -> Record | None:
        """The record as it is now, if it still matches. Others may have run since it was found."""
        record = table.get(found.id)
        if record is found:
            return record
        if record is None or self.options.get("sort") or not self.filter.matches(record.document):
            return None
        return record

    def _update(self, table: Table, record: Record) -> None:
        assert self.update is not None
        outcome = self._outcomes and self._outcomes.pop(record, None)
        if isinstance(outcome, MongoError):
            raise outcome
        document, diff = outcome or self.update.apply(record.document)
        if document is record.document:
            self.after = record
        else:
            self.after = self.writer.replace(table, record, document, diff)
            self.modified += 1
        self.before = record
        self.matched += 1

    def _delete(self, table: Table, record: Record) -> None:
        self.writer.delete(table, record)
        self.before = record
        self.matched += 1
