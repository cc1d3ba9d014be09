"""The commands that start and end sessions and transactions."""

from functools import partial
from typing import Any

from mongoemu.commands.table import command
from mongoemu.node.arguments import SESSION_ID, identities
from mongoemu.node.operation import Operation
from mongoemu.node.sessions import Session
from mongoemu.query.fields import ARRAY, BINARY, OBJECT, Fields, Kind, array_of, uuid
from mongoemu_storage.catalog import new_uuid
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import UNDEFINED, Document

_SESSION_IDS = array_of(SESSION_ID, numbered=False)
_FULL_ID = Fields({"id": uuid, "uid": BINARY}, required=["id", "uid"])
_PATTERN = Fields({"lsid": _FULL_ID, "uid": BINARY, "users": identities})
_NULL_ARRAYS = Fields(dict.fromkeys(("endSessions", "refreshSessions"), _SESSION_IDS))


def _from_client(operation: Operation) -> list[Document]:
    name = operation.command.name
    given = operation.arguments.get(name)
    if given is None or given is UNDEFINED:
        _NULL_ARRAYS.in_version(operation.profile.version)({name: given}, name)
        return []
    return list(_SESSION_IDS(ARRAY(given, f"{name}.{name}"), f"{name}.{name}FromClient"))


def _to_kill(operation: Operation, kind: Kind) -> Any:
    """The value of a command that kills sessions. It may have any other fields."""
    name = operation.command.name
    fields = Fields({name: kind}, required=[name], allow_unknown=True)
    return fields.in_version(operation.profile.version)(operation.arguments, f"K{name[1:]}Cmd")[
        name
    ]


def _named_sessions(operation: Operation, ids: list[Document]) -> list[Session]:
    """The sessions with these ids that exist and belong to the client's user."""
    known, identity = operation.node.sessions.by_key, operation.client.identity
    keys = {lsid["id"] + identity for lsid in ids}
    return [known[key] for key in keys if key in known]


_ending = partial(
    command,
    fields={"recoveryToken": OBJECT},
    admin_only=True,
    write_concern=True,
    in_transaction=True,
    stable=True,
)


@_ending("commitTransaction")
@_ending("abortTransaction")
async def end_transaction(operation: Operation) -> Document:
    session, name = operation.session, operation.command.name
    if session is None or "autocommit" not in operation.arguments:
        raise MongoError(codes.CommandFailed, f"{name} must be run within a transaction")
    if name == "abortTransaction":
        session.abort()
        return {}
    if operation.before_commit and session.transaction and session.transaction.writes:
        operation.before_commit(operation)
    session.commit()
    return {}


@command("startSession")
async def start_session(operation: Operation) -> Document:
    session = operation.node.sessions.use(new_uuid(), operation.client.identity)
    minutes = operation.node.parameters["localLogicalSessionTimeoutMinutes"]
    return {"id": {"id": session.lsid["id"]}, "timeoutMinutes": minutes}


@command("refreshSessions", {}, stable=True)
async def refresh_sessions(operation: Operation) -> Document:
    for lsid in _from_client(operation):
        operation.node.sessions.use(lsid["id"], operation.client.identity)
    return {}


@command("endSessions", {}, write_concern=True, stable=True)
async def end_sessions(operation: Operation) -> Document:
    for session in _named_sessions(operation, _from_client(operation)):
        operation.node.sessions.end(session)
    return {}


@command("killSessions")
async def kill_sessions(operation: Operation) -> Document:
    sessions, identity = operation.node.sessions, operation.client.identity
    ids = _to_kill(operation, _SESSION_IDS)
    own = [session for session in sessions.by_key.values() if session.identity == identity]
    for session in _named_sessions(operation, ids) if ids else own:
        sessions.kill(session)
    return {}


@command("killAllSessions")
async def kill_all_sessions(operation: Operation) -> Document:
    return _kill_matching(operation, [{"users": _to_kill(operation, identities)}])


@command("killAllSessionsByPattern")
async def kill_all_sessions_by_pattern(operation: Operation) -> Document:
    patterns = _to_kill(operation, array_of(_PATTERN, numbered=False))
    return _kill_matching(operation, patterns or [{}])


def _kill_matching(operation: Operation, patterns: list[Document]) -> Document:
    for session in list(operation.node.sessions.by_key.values()):
        if any(_matches(session, pattern) for pattern in patterns):
            operation.node.sessions.kill(session)
    return {}


def _matches(session: Session, pattern: Document) -> bool:
    return (
        pattern.get("lsid", {}).items() <= session.lsid.items()
        and pattern.get("uid") in (None, session.lsid["uid"])
        and (not pattern.get("users") or session.identity in pattern["users"])
    )


@command("refreshLogicalSessionCacheNow")
@command("reapLogicalSessionCacheNow")
async def expire_sessions(operation: Operation) -> Document:
    operation.node.sessions.expire(operation.node.clock.seconds())
    return {}
