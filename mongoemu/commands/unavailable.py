"""The answer to a command that is not in the table."""

from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported

# The commands of mongod and mongos that are meant for users. The table is asked first.
_NAMES = """
    addShard analyze analyzeShardKey appendOplogNote autoCompact balancerStart balancerStatus
    balancerStop captrunc cleanupOrphaned cleanupStructuredEncryptionData
    compactStructuredEncryptionData configureQueryAnalyzer connPoolStats connPoolSync dbCheck
    dropConnections emptycapped enableSharding features flushRouterConfig getShardMap
    getShardVersion lockInfo logMessage mergeChunks moveChunk movePrimary prepareTransaction
    removeQuerySettings removeShard replSetGetRBID replSetMaintenance replSetSyncFrom
    reshardCollection rotateCertificates setIndexCommitQuorum setProfilingFilterGlobally
    setQuerySettings setUserWriteBlockMode shardCollection shardingState sleep split
    startRecordingTraffic stopRecordingTraffic waitForFailPoint whatsmysni
"""
MONGODB_HAS = frozenset(_NAMES.split())


def missing_command(name: str) -> MongoError:
    if name in MONGODB_HAS:
        return unsupported(f"the command {name}")
    return MongoError(codes.CommandNotFound, f"no such command: '{name}'")
