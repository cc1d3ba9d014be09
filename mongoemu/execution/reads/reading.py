"""What every command that runs a query shares."""

from collections.abc import Iterable

from bson import Binary, Int64, ObjectId

from mongoemu.execution.rules import query_context
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.indexes import definition_of
from mongoemu.query.planner import Plan, Query, plan_query
from mongoemu_storage.namespaces import INTERNAL_DATABASES, Namespace
from mongoemu_storage.records import Record
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.order import order_key
from mongoemu_storage.values.types import Document

_NOT_YET_KNOWN = ("NOW", "CLUSTER_TIME")
_ID_TYPES = frozenset({ObjectId, int, Int64, str, Binary})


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
    """The scope of a `find` or `aggregate`, whose `let` cannot use `$$NOW` in mongod."""
    context = query_context(operation, namespace, collation)
    for name in _NOT_YET_KNOWN:
        if name in context.found.system_variables:
            raise MongoError(51144, f"Builtin variable '$${name}' is not available")
    return context


def may_use_disk(operation: Operation) -> bool:
    default = operation.node.parameters["allowDiskUseByDefault"]
    return bool(operation.arguments.get("allowDiskUse", default))


def records_by_id(operation: Operation, table: Table, spec: Document) -> list[Record] | None:
    """The match of a filter that is just an `_id`, which needs no plan unless one is to be shown.

    None for any other filter, and where a collection's options may give `_id` another meaning.
    """
    if len(spec) != 1 or type(spec.get("_id")) not in _ID_TYPES or operation.trace is not None:
        return None
    collection = table.collection
    if collection.source.options:
        return None
    index = collection.records.indexes[0]
    definition_of(index).accesses += 1
    return table.lookup(index, order_key(spec["_id"]))


async def gathered(operation: Operation, batches: Iterable[list[Record]]) -> list[Record]:
    """All the records, letting others run between batches."""
    records: list[Record] = []
    for batch in batches:
        records += batch
        await operation.checkpoint()
    return records


def raw_bytes(records: list[Record]) -> list[bytes]:
    return [record.raw for record in records]
