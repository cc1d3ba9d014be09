"""The `replSet` commands, and what clients ask of a router."""

from mongoemu.commands.admin.replica_set.configuration import checked_config, replica_set
from mongoemu.commands.admin.replica_set.status import member_status, set_status
from mongoemu.commands.table import command
from mongoemu.commands.unavailable import missing_command
from mongoemu.execution.kinds.server_documents import keep_set_configuration
from mongoemu.node.operation import Operation
from mongoemu.node.topology import ROUTER, Topology
from mongoemu.query.fields import BINARY, STRING
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, unsupported
from mongoemu_storage.values.types import Document

_PRIMARY, _SECONDARY = (1, "PRIMARY"), (2, "SECONDARY")


def _described_set(operation: Operation) -> Topology:
    """The replica set to report on. A router reports the set that it stands in for.

    Without a host yet it fails, since health checks send `replSetInitiate` only after a failure.
    """
    topology = operation.node.topology
    if topology.awaits_address:
        raise MongoError(codes.NotYetInitialized, "no replset config has been received")
    return topology if topology.kind == ROUTER else replica_set(operation)


async def _configure(operation: Operation, config: Document) -> None:
    if operation.node.members is not None or len(config["members"]) > 1:
        from mongoemu.commands.members.configuration import adopt

        await adopt(operation, config)
        return
    if config.get("settings", {}).get("getLastErrorModes"):
        raise unsupported("custom write concerns (getLastErrorModes) without --members")
    operation.node.topology.configure(config)
    keep_set_configuration(operation.node)


@command("replSetGetStatus", admin_only=True)
async def get_status(operation: Operation) -> Document:
    node, topology = operation.node, _described_set(operation)
    if node.members is not None:
        from mongoemu.commands.members.descriptions import status

        return status(node.members, node.members.member_of(operation.client))
    progress = topology.progress_at(node.log.time)
    state, elected = (_PRIMARY, node.log.first_time) if topology.writable else (_SECONDARY, None)
    row = member_status(node, topology.member, state, progress, elected)
    return set_status(node, [row], (1, 1, 1, 1), progress, progress)


@command("replSetGetConfig", admin_only=True)
async def get_config(operation: Operation) -> Document:
    config = _described_set(operation).full_config
    committed = {"commitmentStatus": True} if operation.arguments.get("commitmentStatus") else {}
    return {"config": config, **committed}


@command("replSetInitiate", admin_only=True)
async def initiate(operation: Operation) -> Document:
    """`replSetInitiate`. The set works without it, but a first call succeeds for scripts."""
    topology, given = replica_set(operation), operation.arguments["replSetInitiate"]
    if topology.initiated:
        raise MongoError(codes.AlreadyInitialized, "already initialized")
    if type(given) is not dict or not given:
        await _configure(operation, topology.default_config())
        note = "no configuration specified. Using a default configuration for the set"
        return {"info2": note, "me": operation.endpoint.host}
    config = checked_config(given, codes.InvalidReplicaSetConfig)
    if config["_id"] != topology.set_name:
        raise MongoError(
            codes.InvalidReplicaSetConfig,
            "Rejecting initiate with a set name that differs from command line set name, "
            f"initiate set name: {config['_id']}, command line set name: {topology.set_name}",
        )
    await _configure(operation, config)
    return {}


@command("replSetReconfig", admin_only=True)
async def reconfigure(operation: Operation) -> Document:
    topology, given = replica_set(operation), operation.arguments["replSetReconfig"]
    if type(given) is not dict:
        raise bad_value("no configuration specified")
    config = checked_config(given, codes.NewReplicaSetConfigurationIncompatible)
    if config["_id"] != topology.set_name:
        raise MongoError(
            codes.InvalidReplicaSetConfig,
            "Rejecting reconfig where new config set name differs from command line set name, "
            f"new config set name: {config['_id']}, old config set name: {topology.set_name}",
        )
    new, old = config["version"], topology.config["version"]
    if operation.arguments.get("force"):
        config["version"] = max(new, old + 1)
    elif new <= old:
        raise MongoError(
            codes.NewReplicaSetConfigurationIncompatible,
            "New replica set configuration version and term must be greater than old, but "
            f"{{version: {new}, term: {topology.term}}} is not greater than "
            f"{{version: {old}, term: {topology.term}}} for replica set {topology.set_name}",
        )
    await _configure(operation, config)
    return {}


@command(
    "emuJoinSet",
    {
        **dict.fromkeys(("emuJoinSet", "first", "order"), STRING),
        **dict.fromkeys(("nonce", "proof", "ticket"), BINARY),
    },
    admin_only=True,
)
async def emu_join_set(operation: Operation) -> Document:
    """The process that got `replSetInitiate` sends this to the other hosts."""
    from mongoemu.commands.members.relay import Relay

    return operation.node.part(Relay).answer(operation)


@command("emuRelay", {"emuRelay": BINARY, "client": STRING}, required=["client"], admin_only=True)
async def emu_relay(operation: Operation) -> Document:
    from mongoemu.commands.members.links import admit_relayed

    return admit_relayed(operation)


def _require_router(operation: Operation) -> None:
    if operation.node.topology.kind != ROUTER:
        raise missing_command(next(iter(operation.body)))


@command("isdbgrid")
async def is_router(operation: Operation) -> Document:
    _require_router(operation)
    return {"isdbgrid": 1, "hostname": operation.node.topology.host.rpartition(":")[0]}


@command("listShards", aliases=("listshards",), admin_only=True)
async def list_shards(operation: Operation) -> Document:
    """There are no shards: as a router, the server holds the data itself."""
    _require_router(operation)
    return {"shards": []}
