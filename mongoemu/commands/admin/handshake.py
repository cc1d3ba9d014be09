"""What a client asks first: `hello`, `buildInfo`, `ping`."""

from mongoemu.commands.table import command
from mongoemu.execution.writes.batches import MAX_BATCH_SIZE
from mongoemu.node.operation import Operation
from mongoemu.node.topology import ROUTER, STANDALONE, WITHOUT_CONFIGURATION, last_write
from mongoemu.query.fields import LONG, NON_NEGATIVE, OBJECT, STRING, Fields, array_of, of_type
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec import MAX_DOCUMENT_BYTES, encode
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document, date_from_millis
from mongoemu_wire import COMPRESSORS, MAX_MESSAGE_BYTES

_REFUSE_ROUTERS = ("mongodump", "mongotop")  # mongodump does so only with `--oplog`
_HELLO = Fields(
    {
        "client": Fields(
            dict.fromkeys(("application", "driver"), Fields({"name": STRING}, allow_unknown=True)),
            allow_unknown=True,
        ),
        "compression": array_of(STRING),
        "maxAwaitTimeMS": NON_NEGATIVE,
        "topologyVersion": Fields(
            {"processId": of_type("objectId"), "counter": LONG}, required=["processId", "counter"]
        ),
        "speculativeAuthenticate": OBJECT,
    },
    allow_unknown=True,
)


@command("hello", stable=True)
@command("isMaster", aliases=("ismaster",), stable=True)
async def hello(operation: Operation) -> Document:
    primary_field = "isWritablePrimary" if operation.command.name == "hello" else "ismaster"
    node, client = operation.node, operation.client
    options = _HELLO(operation.arguments, "hello")
    if "client" in options:
        if client.metadata is not None:
            message = "The client metadata document may only be sent in the first hello"
            raise MongoError(codes.ClientMetadataCannotBeMutated, message)
        _check_metadata_size(options["client"])
        client.metadata = options["client"]
    await _await_change(operation, options)
    reply: Document = {"helloOk": True} if options.get("helloOk") else {}
    reply["topologyVersion"] = operation.endpoint.version
    reply |= describe_role(operation, primary_field, _is_tool_asking(operation))
    reply |= {
        "maxBsonObjectSize": MAX_DOCUMENT_BYTES,
        "maxMessageSizeBytes": MAX_MESSAGE_BYTES,
        "maxWriteBatchSize": MAX_BATCH_SIZE,
        "localTime": date_from_millis(node.clock.millis()),
        "logicalSessionTimeoutMinutes": node.parameters["localLogicalSessionTimeoutMinutes"],
        "connectionId": client.id,
        "minWireVersion": 0,
        "maxWireVersion": node.profile.wire_version,
        "readOnly": False,
    }
    if shared := [name for name in options.get("compression", ()) if name in COMPRESSORS]:
        reply["compression"] = shared
    if "saslSupportedMechs" in options or "speculativeAuthenticate" in options:
        from mongoemu.commands.access.login import hello_fields

        reply |= hello_fields(operation)
    return reply


def _check_metadata_size(metadata: Document) -> None:
    """Refuse oversized client metadata. mongod has two limits, and a typo in one message."""
    size = len(encode(metadata))
    for most, relation in (1024, "less then"), (512, "less than"):
        if size > most:
            message = f"The client metadata document must be {relation} or equal to {most} bytes"
            raise MongoError(codes.ClientMetadataDocumentTooLarge, message)


async def _await_change(operation: Operation, options: Document) -> None:
    """Hold an awaitable `hello` until the topology changes or `maxAwaitTimeMS` has passed."""
    topology = operation.endpoint
    known, millis = options.get("topologyVersion"), options.get("maxAwaitTimeMS")
    if known is None and millis is None:
        return
    if millis is None:
        raise MongoError(31368, "A request with a 'topologyVersion' must include 'maxAwaitTimeMS'")
    if known is None:
        raise MongoError(31368, "A request with 'maxAwaitTimeMS' must include a 'topologyVersion'")
    if known["processId"] == topology.process_id:
        if known["counter"] > topology.counter:
            raise MongoError(
                31382,
                f"Received a topology version with counter: {known['counter']:d} which is greater "
                f"than the server topology version counter: {topology.counter}",
            )
        if known["counter"] == topology.counter:
            await operation.wait(topology.changed, millis / 1000)
    if operation.response.exhaust_allowed:
        repeated = {name: value for name, value in operation.body.items() if name != "client"}
        operation.response.next_body = {**repeated, "topologyVersion": topology.version}


def _is_tool_asking(operation: Operation) -> bool:
    """Whether this `hello` is from a tool that refuses routers, and not from its driver's monitor.

    Only the tool's has a session. The tool just reads the answer; the driver would switch hosts.
    """
    return operation.client.app_name in _REFUSE_ROUTERS and "lsid" in operation.body


def describe_role(operation: Operation, primary_field: str, hide_router: bool = False) -> Document:
    node, topology = operation.node, operation.node.topology
    if node.members is not None:
        from mongoemu.commands.members.descriptions import role as role_among_several

        return role_among_several(
            node.members, node.members.member_of(operation.client), primary_field
        )
    if topology.is_relay:
        return {primary_field: False, **WITHOUT_CONFIGURATION}
    if topology.kind == ROUTER and not hide_router:
        return {primary_field: True, "msg": "isdbgrid"}
    if topology.kind == STANDALONE:
        return {primary_field: True}
    role = {
        "hosts": [topology.host],
        "setName": topology.set_name,
        "setVersion": topology.config["version"],
        primary_field: topology.writable,
        "secondary": not topology.writable,
        "primary": topology.host,
        **({"tags": tags} if (tags := topology.member.get("tags")) else {}),
        "me": topology.host,
        "electionId": topology.election_id,
    }
    if not topology.writable:
        del role["primary"], role["electionId"]
    progress = topology.progress_at(node.log.time)
    return role | last_write(progress, progress)


@command("ping", {}, stable=True)
async def ping(operation: Operation) -> Document:
    return {}


@command("buildInfo", aliases=("buildinfo",))
async def build_info(operation: Operation) -> Document:
    release = operation.node.profile.release
    return {
        "version": release,
        "gitVersion": "mongoemu",
        "modules": [],
        "allocator": "system",
        "javascriptEngine": "quickjs",
        "sysInfo": "deprecated",
        "versionArray": [*map(int, release.split(".")), 0],
        "bits": 64,
        "debug": False,
        "maxBsonObjectSize": MAX_DOCUMENT_BYTES,
        "storageEngines": ["wiredTiger"],
    }
