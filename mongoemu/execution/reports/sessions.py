"""`$listLocalSessions` and `$listSessions`. There is one register of sessions, so they agree."""

from typing import Any

from mongoemu.execution.reports.source import operation_of
from mongoemu.node.arguments import identities
from mongoemu.query.context import Context
from mongoemu.query.fields import BOOL, Fields
from mongoemu.query.pipeline import COLLECTIONLESS
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Batches, Stage, in_batches
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, type_mismatch
from mongoemu_storage.values.types import date_from_millis, type_name

_OPTIONS = Fields({"allUsers": BOOL, "users": identities})


@stage("$listLocalSessions", collectionless=True, stable=False, in_transaction=False)
def _list_local_sessions(spec: Any, context: Context) -> Stage:
    listing = _sessions("$listLocalSessions", spec, context)
    if context.namespace.name != COLLECTIONLESS:
        raise MongoError(
            codes.InvalidNamespace,
            "$listLocalSessions must be run against the database with {aggregate: 1}, not a "
            "collection",
        )
    return listing


@stage("$listSessions", source=True, stable=False, in_transaction=False)
def _list_sessions(spec: Any, context: Context) -> Stage:
    listing = _sessions("$listSessions", spec, context)
    if context.namespace != Namespace("config", "system.sessions"):
        message = "$listSessions may only be run against config.system.sessions"
        raise MongoError(codes.InvalidNamespace, message)
    return listing


def _sessions(name: str, spec: Any, context: Context) -> Stage:
    if type(spec) is not dict:
        message = f"{name} options must be specified in an object, but found: {type_name(spec)}"
        raise type_mismatch(message)
    options = _OPTIONS.in_version(context.profile.version)(spec, name)
    if options.get("allUsers") and options.get("users"):
        message = f"{name} may not specify {{allUsers:true}} and {{users:[...]}} at the same time"
        raise MongoError(codes.UnsupportedFormat, message)
    operation = operation_of(context)
    wanted = options.get("users") or [operation.client.identity]

    def run(_: Batches) -> Batches:
        rows = [
            {"_id": session.lsid, "lastUse": date_from_millis(int(session.last_used * 1000))}
            for session in operation.node.sessions.by_key.values()
            if options.get("allUsers") or session.identity in wanted
        ]
        return in_batches(rows)

    return Stage(run)
