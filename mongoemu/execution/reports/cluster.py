"""Stages that report on a whole cluster, which here is one server without shards."""

from typing import Any

from mongoemu.execution.reports.collections import collection_rows
from mongoemu.execution.reports.source import operation_of
from mongoemu.query.context import Context
from mongoemu.query.fields import Fields, optional_bool
from mongoemu.query.pipeline import COLLECTIONLESS
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

_REPORT = {"collectionless": True, "stable": False, "in_transaction": False}
_CATALOG = Fields(dict.fromkeys(("shards", "tracked", "balancingConfiguration"), optional_bool))
_SETTINGS = Fields({"showDebugQueryShape": optional_bool})


@stage("$listClusterCatalog", since="8.0", shown_as="$_internalListCollections", **_REPORT)
def _cluster_catalog(spec: Any, context: Context) -> Stage:
    if context.namespace.name != COLLECTIONLESS:
        message = "The $listClusterCatalog stage must run on a database, not a collection."
        raise MongoError(9621301, message)
    if type(spec) is not dict:
        found = f"$listClusterCatalog: {render(spec)}"
        raise MongoError(9621302, f"$listClusterCatalog must take an object but found: {found}")
    options = _CATALOG(spec, "$listClusterCatalog")
    asked: Document = {
        name: value for name, value in (("tracked", False), ("shards", [])) if options.get(name)
    }
    operation, own = operation_of(context), context.namespace.db

    def run(_: Batches) -> Batches:
        for db in sorted({*operation.node.catalog.databases, "local"}) if own == "admin" else [own]:
            yield [
                {"ns": f"{db}.{row.pop('name')}", "db": db, **row, "sharded": False, **asked}
                for row in collection_rows(operation, db)
            ]

    return Stage(run)


@stage("$querySettings", since="8.0", **_REPORT)
def _query_settings(spec: Any, _: Context) -> Stage:
    """`$querySettings` is always empty, since `setQuerySettings` is refused."""
    if type(spec) is not dict:
        raise MongoError(7746800, "$querySettings stage expects a document as argument")
    _SETTINGS(spec, "$querySettings")
    return Stage(iter)
