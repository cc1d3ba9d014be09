"""The `$indexStats` and `$planCacheStats` stages."""

from typing import Any

from bson import Int64

from mongoemu.execution.kinds.choice import kind_of
from mongoemu.execution.reports.source import operation_of
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu.query.indexes import definition_of
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu_storage.indexes import Index
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.types import Document, date_from_millis, type_name


@stage("$indexStats", source=True, stable=False, in_transaction=False)
def _index_stats(spec: Any, context: Context) -> Stage:
    if spec != {}:
        raise MongoError(28803, "The $indexStats stage specification must be an empty object")
    operation = operation_of(context)

    def run(_: Batches) -> Batches:
        if (collection := operation.collection(context.namespace)) is not None:
            yield [
                _statistics(operation, index)
                for index in collection.indexes
                if "clustered" not in index.spec
            ]

    return Stage(run)


def _statistics(operation: Operation, index: Index) -> Document:
    node, definition = operation.node, definition_of(index)
    if definition.since is None:  # it came with its collection; the server's start will do
        definition.since = node.clock.millis() - int((node.clock.monotonic() - node.started) * 1000)
    return {
        "name": index.name,
        "key": index.spec["key"],
        "host": node.topology.host,
        "accesses": {
            "ops": Int64(definition.accesses),
            "since": date_from_millis(definition.since),
        },
        "spec": index.spec,
    }


@stage("$planCacheStats", source=True, stable=False, in_transaction=False)
def _plan_cache_stats(spec: Any, context: Context) -> Stage:
    """`$planCacheStats` is always empty, since plans are not cached."""
    if type(spec) is not dict:
        raise failed_to_parse(f"$planCacheStats value must be an object. Found: {type_name(spec)}")
    if spec and not context.profile.plan_cache_stats_options:
        raise failed_to_parse("$planCacheStats parameters object must be empty. Found: object")
    may_contain = "$planCacheStats parameters object may contain"
    for name, value in spec.items():
        if name != "allHosts":
            raise failed_to_parse(f"{may_contain} only 'allHosts' field. Found: {name}")
        if len(spec) > 1:
            raise failed_to_parse(f"{may_contain} at most one field.")
        if type(value) is not bool:
            raise MongoError(13111, f"wrong type for field (allHosts) {type_name(value)} != bool")
        if value:
            message = "$planCacheStats stage supports allHosts parameter only for sharded clusters"
            raise MongoError(4503200, message)
    collection = operation_of(context).collection(context.namespace)
    kind_of(collection).check_use("$planCacheStats", context.namespace)

    def run(_: Batches) -> Batches:
        if collection is None:
            raise MongoError(50933, f"collection '{context.namespace}' does not exist")
        yield []

    return Stage(run)
