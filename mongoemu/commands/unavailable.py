"""The answer to a command that is not in the table."""

from mongoemu.versions import ALWAYS, DEFAULT, Profile, Span
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, unsupported

# The user-facing commands of mongod and mongos. Those not in the table are refused as unsupported.
_NAMES = """
    addShard analyze analyzeShardKey appendOplogNote balancerStart balancerStatus
    balancerStop cleanupOrphaned
    compactStructuredEncryptionData configureQueryAnalyzer connPoolStats connPoolSync dbCheck
    dropConnections enableSharding features flushRouterConfig getShardMap
    getShardVersion lockInfo logMessage mergeChunks moveChunk movePrimary prepareTransaction
    removeShard replSetGetRBID replSetMaintenance replSetSyncFrom
    reshardCollection rotateCertificates setIndexCommitQuorum setProfilingFilterGlobally
    setUserWriteBlockMode shardCollection shardingState sleep split
    waitForFailPoint whatsmysni
"""
_SINCE_8_0 = """
    autoCompact cleanupStructuredEncryptionData removeQuerySettings setQuerySettings
"""
_SINCE_8_3 = "getTrafficRecordingStatus releaseMemory startTrafficRecording stopTrafficRecording"
_UNTIL_8_3 = "captrunc emptycapped startRecordingTraffic stopRecordingTraffic"
MONGODB_HAS: dict[str, Span] = {
    **dict.fromkeys(_NAMES.split(), ALWAYS),
    **dict.fromkeys(_SINCE_8_0.split(), Span(since="8.0")),
    **dict.fromkeys(_SINCE_8_3.split(), Span(since="8.3")),
    **dict.fromkeys(_UNTIL_8_3.split(), Span(until="8.3")),
}


def missing_command(name: str, profile: Profile = DEFAULT) -> MongoError:
    if profile.version in MONGODB_HAS.get(name, ()):
        return unsupported(f"the command {name}")
    return MongoError(codes.CommandNotFound, f"no such command: '{name}'")
