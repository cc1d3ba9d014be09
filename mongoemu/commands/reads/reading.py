"""What every command that runs a query shares."""

from mongoemu.commands.operation import Operation
from mongoemu.query.planner import Plan, Query, plan_query
from mongoemu_storage import codes
from mongoemu_storage.errors import MongoError
from mongoemu_storage.namespaces import INTERNAL_DATABASES
from mongoemu_storage.records import Record
from mongoemu_storage.tables import Table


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


def raw_bytes(records: list[Record]) -> list[bytes]:
    return [record.raw for record in records]
