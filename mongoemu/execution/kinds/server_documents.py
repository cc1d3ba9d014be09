"""The collections in which the server keeps or shows its own configuration, one document each."""

from bson import Int64

from mongoemu.execution.catalog.creation import id_index_spec
from mongoemu.execution.kinds.system_views import computed_table
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu.node.topology import REPLICA_SET, ROUTER
from mongoemu.query.indexes import make_index
from mongoemu_storage.catalog import new_uuid
from mongoemu_storage.collection import Collection
from mongoemu_storage.log.entries import Source
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codec
from mongoemu_storage.values.types import Document

SET_CONFIGURATION = Namespace("local", "system.replset")
# mongod uses `config.settings`, but mongorestore refuses a router's dump that holds `config`.
DEFAULT_CONCERNS = Namespace("local", "system.concerns")
SET_ROLE = Namespace("local", "system.role")  # of one process among those of a replica set
_OPLOG_SIZE = Namespace("local", "system.oplogSize")
_CLUSTER_VERSION = Namespace("config", "version")


def kept_document(node: Node, namespace: Namespace) -> Document:
    """The one document that the server keeps in this collection; empty if there is none."""
    collection = node.catalog.get(namespace)
    return next((record.document for record in collection.records.heap), {}) if collection else {}


def keep_document(node: Node, namespace: Namespace, document: Document) -> None:
    """Store the collection's one document. It reaches the disk and snapshots like any other."""
    if (collection := node.catalog.get(namespace)) is None:
        node.catalog.add(collection := _new_collection(node, namespace))
    raw, old = codec.encode(document), next(iter(collection.records.heap), None)
    if old is None:
        collection.insert([raw], [codec.decode(raw)])
    elif old.raw != raw:
        collection.replace(old, raw, codec.decode(raw), None)


def keep_set_configuration(node: Node) -> None:
    topology, is_stored_set = node.topology, node.members is not None and node.disk is not None
    if (topology.initiated or is_stored_set) and not topology.is_relay:
        keep_document(node, SET_CONFIGURATION, topology.full_config)


def resume_configuration(node: Node) -> None:
    """After a restart, go on with the replica set's configuration and the oplog's size."""
    node.topology.resume(kept_document(node, SET_CONFIGURATION))
    _apply_oplog_size(node)


def resize_oplog(node: Node, size: int) -> None:
    keep_document(node, _OPLOG_SIZE, {"_id": "oplog", "bytes": Int64(size)})
    _apply_oplog_size(node)


def _apply_oplog_size(node: Node) -> None:
    """Apply the size that `replSetResizeOplog` has set, as far as memory allows."""
    if kept := kept_document(node, _OPLOG_SIZE):
        ceiling = node.log.ceiling_bytes
        node.log.set_limit(min(int(kept["bytes"]), ceiling), ceiling)


def derived_table(operation: Operation, namespace: Namespace) -> Collection | None:
    """`local.system.replset` or `config.version`, for mongosh's `rs` and `sh`; else None."""
    topology = operation.node.topology
    if operation.command.writes:
        return None
    if namespace == SET_CONFIGURATION and topology.kind == REPLICA_SET:
        document = topology.full_config
    elif namespace == _CLUSTER_VERSION and topology.kind == ROUTER:
        document = {"_id": 1, "clusterId": topology.set_id}
    else:
        return None
    return computed_table(_new_collection(operation.node, namespace), [document])


def _new_collection(node: Node, namespace: Namespace) -> Collection:
    index = make_index(id_index_spec({}), namespace)
    return Collection(Source(namespace, new_uuid(), {}), (index,), node.log)
