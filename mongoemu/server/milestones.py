"""The log lines that launchers wait for, such as Testcontainers and mongodb-memory-server."""

import os

from mongoemu.node.state import Node
from mongoemu.node.topology import REPLICA_SET


def log_start(node: Node, addresses: list[str]) -> None:
    log, settings, port = node.server_log, node.settings, node.topology.port
    log.write("CONTROL", 4615611, "MongoDB starting", pid=os.getpid(), port=port)
    if node.topology.kind == REPLICA_SET:  # Meteor waits for this before it initiates the set
        log.write("REPL", 21392, "New replica set config in use")
    for address in addresses:
        log.write("NETWORK", 23015, "Listening on", address=address)
    # The official image starts mongod twice when it has to initialise, and launchers count on it.
    for _ in range(2 if settings.has_image_seed else 1):
        ssl = "off" if settings.tlsMode == "disabled" else "on"
        log.write("NETWORK", 23016, "Waiting for connections", port=port, ssl=ssl)
    _log_if_primary(node)


async def log_elections(node: Node) -> None:
    """Log "Transition to primary" after each election and `replSetInitiate`, like mongod."""
    topology = node.topology
    while True:
        before = topology.term, topology.initiated
        await topology.changed.wait()
        if (topology.term, topology.initiated) != before:
            _log_if_primary(node)


def _log_if_primary(node: Node) -> None:
    if node.topology.kind == REPLICA_SET and node.topology.writable:
        message = "Transition to primary complete; database writes are now permitted"
        # Some launchers match the lower-case spelling of MongoDB 4.2.
        node.server_log.write("REPL", 21331, message, formerly=message.lower())
