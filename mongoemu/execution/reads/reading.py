"""What every command that runs a query shares."""

from collections.abc import Iterable
from functools import cached_property

from mongoemu.execution.rules import query_context
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.filters import compile_filter
from mongoemu.query.filters.nodes import ALWAYS_TRUE
from mongoemu.query.indexes import definition_of
from mongoemu.query.planner import Plan, Query, plan_query
from mongoemu.query.planner.steps.lookups import KEY_TYPES, Lookup
from mongoemu_storage.namespaces import INTERNAL_DATABASES, Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_NOT_YET_KNOWN = ("NOW", "CLUSTER_TIME")


def make_plan(operation: Operation, table: Table, query: Query) -> Plan:
    plan = operation.plan = plan_query(table, query)
    if operation.trace is not None:
        operation.trace.add_plan(plan)
    if operation.node.parameters["notablescan"] and plan.scans_collection and query.filter.spec:
        db, name = table.collection.namespace
        if db not in INTERNAL_DATABASES and not name.startswith("system."):
            raise MongoError(
                codes.NoQueryExecutionPlans,
                "No indexed plans available, and running with 'notablescan'",
            ).within(f"error processing query: ns={db}.{name} planner returned error")
    return plan


def reading_context(
    operation: Operation, namespace: Namespace, collation: Document | None
) -> Context:
    """The scope of a `find` or `aggregate`, whose `let` cannot use `$$NOW` since 8.0."""
    context = query_context(operation, namespace, collation)
    for name in () if operation.profile.now_is_constant else _NOT_YET_KNOWN:
        if name in context.found.system_variables:
            raise MongoError(51144, f"Builtin variable '$${name}' is not available")
    return context


def may_use_disk(operation: Operation) -> bool:
    default = operation.node.parameters["allowDiskUseByDefault"]
    return bool(operation.arguments.get("allowDiskUse", default))


def records_by_key(operation: Operation, table: Table, spec: Document) -> list[Record] | None:
    """The match of a lone equality, for which an index has at most one record; otherwise None.

    The planner would choose that index, so nothing is compiled unless a report asks for the query.
    """
    collection = table.collection
    if len(spec) != 1 or collection.source.options:
        return None
    ((path, value),) = spec.items()
    if type(value) not in KEY_TYPES or type(value) is dict:  # which may hold operators
        return None
    for index in collection.records.indexes:
        definition = definition_of(index)
        if (
            definition.fields == [path]
            and definition.plain
            and not (definition.collation or index.spec.get("hidden"))
        ):
            break
    else:
        return None
    key = definition.key([value])
    if not index.on_id and (
        table is not collection
        or collection.claims  # `currentOp` shows the plan of a write that waits
        or collection.records.index_filters
        or type(index.postings.get(key, 0)) is not int
    ):
        return None
    definition.accesses += 1
    records = table.lookup(index, key)
    if operation.trace is not None:
        lookup = Lookup(index, key, ALWAYS_TRUE)
        lookup.keys_examined = lookup.documents_examined = len(records)
        operation.trace.add_plan(_KeyPlan(operation, table, spec, lookup))
    return records


class _KeyPlan(Plan):
    """What `records_by_key` has done, for reports."""

    def __init__(self, operation: Operation, table: Table, spec: Document, lookup: Lookup) -> None:
        self._operation, self._spec = operation, spec
        self.table, self.root, self._source = table, lookup, lookup
        self.scans, self.blocking_sort = (), False

    @cached_property
    def query(self) -> Query:  # type: ignore[override]
        context = Context(self._operation, self.table.collection.namespace)
        return Query(compile_filter(self._spec, context), context)


async def gathered(operation: Operation, batches: Iterable[list[Record]]) -> list[Record]:
    """All the records, letting others run between batches."""
    records: list[Record] = []
    for batch in batches:
        records += batch
        await operation.checkpoint()
    return records


def raw_bytes(records: list[Record]) -> list[bytes]:
    return [record.raw for record in records]
