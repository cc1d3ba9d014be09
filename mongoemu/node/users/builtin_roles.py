"""MongoDB's built-in roles, without what they grant for sharding."""

from mongoemu.node.users.privileges import (
    ANY_ACTION,
    ANY_BUCKETS,
    ANY_NORMAL,
    ANY_RESOURCE,
    CLUSTER,
    ROOT,
    Grant,
)
from mongoemu_storage.namespaces import Namespace


def _actions(names: str) -> frozenset[str]:
    return frozenset(names.split())


_FIND = _actions("find")
_READ = _actions(
    """changeStream collStats dbHash dbStats find killCursors listCollections listIndexes
    listSearchIndexes planCacheRead"""
)
_CREATE = _actions(
    "convertToCapped createCollection createIndex createSearchIndexes updateSearchIndex"
)
_DROP = _actions("dropCollection dropIndex dropSearchIndex renameCollectionSameDB")
_WRITE = _actions("insert remove update")
_ENCRYPTION = _actions("cleanupStructuredEncryptionData compactStructuredEncryptionData")
_READ_WRITE = _READ | _CREATE | _DROP | _WRITE | _ENCRYPTION
_DB_ADMIN = (_CREATE | _DROP) | _actions(
    """analyze bypassDocumentValidation collMod collStats compact configureQueryAnalyzer dbStats
    dropDatabase enableProfiler listCollections listIndexes listSearchIndexes planCacheIndexFilter
    planCacheRead planCacheWrite reIndex storageDetails validate"""
)
_PROFILE_ADMIN = _READ | _actions("convertToCapped createCollection dropCollection")
_USER_ADMIN = _actions(
    """changeCustomData changePassword createRole createUser dropRole dropUser grantRole revokeRole
    setAuthenticationRestriction viewRole viewUser"""
)
_RESTORE = _CREATE | _actions("bypassDocumentValidation collMod dropCollection insert")
_STATISTICS = _actions("collStats dbStats indexStats")
_MONITOR = _actions(
    """allCollectionStats connPoolStats getCmdLineOpts getDefaultRWConcern getLog getParameter
    hostInfo inprog listDatabases listSessions listShards netstat operationMetrics queryStatsRead
    replSetGetConfig replSetGetStatus serverStatus top useUUID"""
)
_MANAGE_CLUSTER = _actions(
    """appendOplogNote applicationMessage getChangeStreamState getClusterParameter
    getDefaultRWConcern listSessions listShards querySettings replSetConfigure replSetGetConfig
    replSetGetStatus replSetStateChange resync setChangeStreamState setClusterParameter
    setDefaultRWConcern setFeatureCompatibilityVersion"""
)
_MANAGE_HOST = _actions(
    """applicationMessage compact connPoolSync dropConnections flushRouterConfig fsync
    invalidateUserCache killAnyCursor killAnySession killop logRotate replSetResizeOplog resync
    rotateCertificates setParameter shutdown touch unlock"""
)

# The roles that every database has: their actions by collection, where "" is the database.
_OF_A_DATABASE: dict[str, dict[str, frozenset[str]]] = {
    "read": {"": _READ, "system.js": _READ},
    "readWrite": {"": _READ_WRITE, "system.js": _READ_WRITE},
    "dbAdmin": {"": _DB_ADMIN, "system.profile": _PROFILE_ADMIN},
    "userAdmin": {"": _USER_ADMIN},
    "dbOwner": {
        "": _READ_WRITE | _DB_ADMIN | _USER_ADMIN,
        "system.js": _READ_WRITE,
        "system.profile": _PROFILE_ADMIN,
    },
    "enableSharding": {"": _actions("enableSharding")},
}


def _in(db: str, role: str) -> list[Grant]:
    return [(Namespace(db, name), actions) for name, actions in _OF_A_DATABASE[role].items()]


def _on(namespaces: str, actions: frozenset[str]) -> list[Grant]:
    return [(Namespace.parse(text), actions) for text in namespaces.split()]


def _any_database(role: str) -> list[Grant]:
    return [*_in("", role), (CLUSTER, ["listDatabases"])]


_AUTH_DATA = "admin.system.users admin.system.roles admin.system.version admin.system.backup_users"
_OF_ADMIN: dict[str, list[Grant]] = {
    "readAnyDatabase": [*_any_database("read"), (ANY_BUCKETS, _READ)],
    "readWriteAnyDatabase": [*_any_database("readWrite"), (ANY_BUCKETS, _READ_WRITE)],
    "dbAdminAnyDatabase": [*_any_database("dbAdmin"), (CLUSTER, ["applyOps"])],
    "userAdminAnyDatabase": [
        *_any_database("userAdmin"),
        *_on("config local", _USER_ADMIN),
        *_on(f".system.users {_AUTH_DATA}", _READ),
        *_on("admin.system.users admin.system.roles", _actions("createIndex dropIndex")),
        (CLUSTER, ["authSchemaUpgrade", "invalidateUserCache", "viewUser"]),
    ],
    "clusterMonitor": [
        (CLUSTER, _MONITOR),
        *_in("config", "read"),
        *_in("local", "read"),
        *_on(". config local config.system.sessions", _STATISTICS),
        *_on(".system.profile local.system.replset", _FIND),
    ],
    "clusterManager": [
        (CLUSTER, _MANAGE_CLUSTER),
        *_in("config", "read"),
        *_on("config local", _WRITE),
        *_on("local.system.replset", _READ),
    ],
    "hostManager": [(CLUSTER, _MANAGE_HOST), (ANY_NORMAL, ["killCursors"])],
    "backup": [
        (ANY_RESOURCE, _actions("collStats listCollections listIndexes listSearchIndexes")),
        (CLUSTER, _actions("appendOplogNote getParameter listDatabases serverStatus useUUID")),
        *_on(f". config local .system.js .system.users .system.profile {_AUTH_DATA}", _FIND),
        (ANY_BUCKETS, _FIND),
        *_on("config.settings", _actions("find insert update")),
    ],
    "restore": [
        (ANY_RESOURCE, ["listCollections"]),
        (CLUSTER, _actions("applyOps forceUUID getParameter useUUID")),
        (ANY_NORMAL, _USER_ADMIN),
        (ANY_BUCKETS, _RESTORE),
        *_on(". config local .system.js admin.system.backup_users", _RESTORE),
        *_on("admin.system.version", _RESTORE | _FIND),
        *_on(".system.users", _RESTORE | _FIND | _WRITE),
        *_on("admin.tempusers admin.temproles", _FIND),
        *_on("admin.system.roles", _actions("createIndex")),
        *_on(".system.views", _actions("dropCollection")),
    ],
}
_OF_ADMIN["clusterAdmin"] = [
    *_OF_ADMIN["clusterMonitor"],
    *_OF_ADMIN["clusterManager"],
    *_OF_ADMIN["hostManager"],
    (ANY_NORMAL, ["dropDatabase"]),
]
_OF_ADMIN["root"] = [
    *(grant for grants in _OF_ADMIN.values() for grant in grants),
    (ANY_RESOURCE, ["validate", ROOT[1]]),
    *_on("config.system.preimages", _actions("find remove")),
]
_OF_ADMIN["__system"] = [(ANY_RESOURCE, [ANY_ACTION])]

ACTIONS = {action for _, actions in _OF_ADMIN["root"] for action in actions} - {ROOT[1]} | _actions(
    """addShard anyAction changeOwnCustomData changeOwnPassword enableSharding getShardMap
    getShardVersion impersonate internal moveChunk removeShard shardingState splitChunk
    splitVector"""
)


def builtin_names(db: str) -> list[str]:
    return [*_OF_A_DATABASE, *(_OF_ADMIN if db == "admin" else ())]


def builtin_grants(role: str, db: str) -> list[Grant] | None:
    if role in _OF_A_DATABASE and db not in ("", "$external"):
        return _in(db, role)
    return _OF_ADMIN.get(role) if db == "admin" else None
