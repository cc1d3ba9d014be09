"""The privileges that each command needs. One that is not here needs the role `root`."""

from collections.abc import Iterable, Iterator

from mongoemu.commands.access.pipeline_needs import pipeline_needs
from mongoemu.commands.access.request import Request, Rule
from mongoemu.commands.access.user_needs import USER_RULES
from mongoemu.commands.reads.map_reduce import output_of
from mongoemu.commands.table import find_command
from mongoemu.commands.writes.bulk_write import namespaces_of
from mongoemu.node.users.privileges import CLUSTER, ROOT, Need, database
from mongoemu.query.pipeline import COLLECTIONLESS
from mongoemu_storage.namespaces import OPLOG, Namespace
from mongoemu_storage.values.types import Document

BEFORE_LOGIN = frozenset(
    (
        *("hello", "isMaster", "ping", "buildInfo", "listCommands"),
        *("saslStart", "saslContinue", "authenticate", "connectionStatus"),
        *("emuJoinSet", "emuRelay"),  # they prove that they have the `--keyFile`
    )
)
# These reach only what is the user's own, or leave out what the user may not see.
_ANY_USER = (
    *("abortTransaction", "commitTransaction", "endSessions", "killSessions", "refreshSessions"),
    *("startSession", "killCursors", "logout", "whatsmyuri", "isdbgrid"),
)
_ON_COLLECTION = {
    **dict.fromkeys(("find", "count", "distinct"), "find"),
    "createIndexes": "createIndex",
    "dropIndexes": "dropIndex",
    "drop": "dropCollection",
    "delete": "remove",
    "planCacheClear": "planCacheWrite",
    **dict.fromkeys(
        ("planCacheClearFilters", "planCacheListFilters", "planCacheSetFilter"),
        "planCacheIndexFilter",
    ),
    **{name: name for name in ("collStats", "compact", "convertToCapped", "listIndexes")},
    **{name: name for name in ("reIndex", "validate", "createSearchIndexes", "dropSearchIndex")},
    **{name: name for name in ("listSearchIndexes", "updateSearchIndex")},
}
_ON_DATABASE = {
    **dict.fromkeys(("dropUser", "dropAllUsersFromDatabase"), "dropUser"),
    **dict.fromkeys(("dropRole", "dropAllRolesFromDatabase"), "dropRole"),
    **{name: name for name in ("dbHash", "dbStats", "dropDatabase")},
}
_ON_CLUSTER = {
    **dict.fromkeys(("killAllSessions", "killAllSessionsByPattern"), "killAnySession"),
    **dict.fromkeys(("replSetInitiate", "replSetReconfig"), "replSetConfigure"),
    **dict.fromkeys(("replSetFreeze", "replSetStepDown", "replSetStepUp"), "replSetStateChange"),
    "fsyncUnlock": "unlock",
    **{
        name: name
        for name in (
            *("fsync", "getCmdLineOpts", "listShards"),
            *("getDefaultRWConcern", "getLog", "getParameter", "hostInfo", "invalidateUserCache"),
            *("replSetGetConfig", "replSetGetStatus", "top"),
            *("serverStatus", "setDefaultRWConcern", "setParameter"),
            *("setFeatureCompatibilityVersion", "shutdown"),
            *("getClusterParameter", "setClusterParameter", "replSetResizeOplog"),
        )
    },
}


def needs_of(name: str, request: Request) -> Iterable[Need]:
    if name in _ON_COLLECTION:
        return [(request.namespace, _ON_COLLECTION[name])]
    if name in _ON_DATABASE:
        return [(request.database, _ON_DATABASE[name])]
    if name in _ON_CLUSTER:
        return [(CLUSTER, _ON_CLUSTER[name])]
    rule = _RULES.get(name)
    return [ROOT] if rule is None else rule(request)


def _writing(request: Request, namespace: Namespace, *actions: str) -> list[Need]:
    if request.arguments.get("bypassDocumentValidation"):
        actions += ("bypassDocumentValidation",)
    return [(namespace, action) for action in actions]


def _updating(statements: list[Document]) -> tuple[str, ...]:
    upserts = any(statement.get("upsert") for statement in statements)
    return ("update", "insert") if upserts else ("update",)


def _update(request: Request) -> list[Need]:
    return _writing(request, request.namespace, *_updating(request.arguments["updates"]))


def _find_and_modify(request: Request) -> list[Need]:
    options = request.arguments
    actions = ("remove",) if options.get("remove") else _updating([options])
    return _writing(request, request.namespace, "find", *actions)


def _bulk_write(request: Request) -> Iterator[Need]:
    namespaces = namespaces_of(request.operation)
    for op in request.arguments["ops"]:
        kind, place = next(iter(op.items()))
        if kind not in _BULK_ACTIONS:
            yield ROOT
        elif place < len(namespaces):  # otherwise the command is refused
            upsert = ("insert",) if op.get("upsert") else ()
            yield from _writing(request, namespaces[place], _BULK_ACTIONS[kind], *upsert)


_BULK_ACTIONS = {"insert": "insert", "update": "update", "delete": "remove"}


def _aggregate(request: Request) -> Iterator[Need]:
    db, name = request.namespace
    source = Namespace(db, name or COLLECTIONLESS)
    for resource, action in pipeline_needs(request.arguments["pipeline"], source, db):
        if action in _BULK_ACTIONS.values() and isinstance(resource, Namespace):
            yield from _writing(request, resource, action)
        else:
            yield resource, action


def _map_reduce(request: Request) -> Iterator[Need]:
    yield request.namespace, "find"
    out = request.arguments["out"]
    if (target := output_of(out, request.operation.db)) is not None:
        yield from _writing(request, target, "insert", "remove" if "replace" in out else "update")


def _defining_view(request: Request) -> Iterator[Need]:
    """A user who can read a view needs `find` on all that its new definition reads."""
    view, options = request.namespace, request.arguments
    if ("viewOn" in options or "pipeline" in options) and request.account.allows(view, "find"):
        options = (request.operation.view(view) or {}) | options
        source = Namespace(view.db, options.get("viewOn", view.name))
        yield from pipeline_needs(options.get("pipeline"), source, view.db)


def _create(request: Request) -> Iterator[Need]:
    namespace = request.namespace
    if "viewOn" in request.arguments or not request.account.allows(namespace, "insert"):
        yield namespace, "createCollection"
    if request.arguments.get("capped"):
        yield namespace, "convertToCapped"
    yield from _defining_view(request)


def _rename(request: Request) -> list[Need]:
    source, target = (Namespace.parse(str(t)) for t in (request.value, request.arguments.get("to")))
    dropping: list[Need] = [(target, "dropCollection")] * bool(request.arguments.get("dropTarget"))
    copying: list[Need] = [(source, "find"), (source, "dropCollection")]
    copying += [(target, "insert"), (target, "createIndex"), *dropping]
    if source.db != target.db or any(side.name.startswith("system.") for side in (source, target)):
        return copying
    # A rename must not let the user read a collection that they could not read before.
    reading: list[Need] = [(source, "find")] * request.account.allows(target, "find")
    in_place = [(database(source.db), "renameCollectionSameDB"), *reading, *dropping]
    return request.either(in_place, copying)


def _clone_as_capped(request: Request) -> list[Need]:
    target = Namespace(request.operation.db, str(request.arguments.get("toCollection")))
    actions = ("insert", "createIndex", "convertToCapped")
    return [(request.namespace, "find"), *((target, action) for action in actions)]


def _file_md5(request: Request) -> list[Need]:
    chunks = f"{request.arguments.get('root') or 'fs'}.chunks"
    return [(Namespace(request.operation.db, chunks), "find")]


def _explain(request: Request) -> Iterable[Need]:
    body = request.value
    inner = find_command(next(iter(body), ""))
    if inner is None or inner.name == "explain":
        return []  # it is refused
    arguments = inner.fields(body, inner.path)
    return needs_of(inner.name, Request(request.operation, arguments, request.account))


def _list_collections(request: Request) -> list[Need]:
    options, db = request.arguments, request.database
    own_names = options.get("nameOnly") and options.get("authorizedCollections")
    return [] if own_names and request.account.privileges.touches(db) else [(db, "listCollections")]


def _list_databases(request: Request) -> list[Need]:
    wants_all = request.arguments.get("authorizedDatabases") is False
    return [(CLUSTER, "listDatabases")] if wants_all else []


def _current_op(request: Request) -> list[Need]:
    return [] if request.arguments.get("$ownOps") is True else [(CLUSTER, "inprog")]


def _kill_op(request: Request) -> list[Need]:
    operation, number = request.operation, request.arguments.get("op")
    target = operation.node.operations.get(number) if isinstance(number, int) else None
    is_own = target is not None and target.client.identity == operation.client.identity
    return [] if is_own and operation.client.identity else [(CLUSTER, "killop")]


def _profile(request: Request) -> list[Need]:
    changing: list[Need] = [(request.database, "enableProfiler")]
    if request.value != -1 or request.arguments.keys() & {"slowms", "sampleRate", "filter"}:
        return changing
    return request.either([(Namespace(request.operation.db, "system.profile"), "find")], changing)


def _get_more(request: Request) -> Iterable[Need]:
    """A `getMore` needs the privileges of the command that opened its cursor."""
    cursor = request.operation.node.cursors.by_id.get(request.value)
    is_own = cursor is not None and cursor.identity == request.operation.client.identity
    return cursor.operation.needs if cursor and is_own else []  # otherwise it is refused


_RULES: dict[str, Rule] = {
    **dict.fromkeys((*BEFORE_LOGIN, *_ANY_USER), lambda _: ()),
    **USER_RULES,
    "insert": lambda request: _writing(request, request.namespace, "insert"),
    "update": _update,
    "findAndModify": _find_and_modify,
    "bulkWrite": _bulk_write,
    "aggregate": _aggregate,
    "mapReduce": _map_reduce,
    "getMore": _get_more,
    "explain": _explain,
    "create": _create,
    "collMod": lambda request: [(request.namespace, "collMod"), *_defining_view(request)],
    "renameCollection": _rename,
    "cloneCollectionAsCapped": _clone_as_capped,
    "filemd5": _file_md5,
    "getDiagnosticData": lambda _: [
        *((CLUSTER, action) for action in ("serverStatus", "replSetGetStatus", "connPoolStats")),
        (OPLOG, "collStats"),
    ],
    "dataSize": lambda request: [(Namespace.parse(str(request.value)), "find")],
    "splitVector": lambda request: [(Namespace.parse(str(request.value)), "splitVector")],
    "validateDBMetadata": lambda asked: [(database(asked.arguments.get("db", "")), "validate")],
    "listCollections": _list_collections,
    "listDatabases": _list_databases,
    "currentOp": _current_op,
    "killOp": _kill_op,
    "profile": _profile,
}
