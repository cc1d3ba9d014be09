"""Changes the version that a running server answers as. Its data and its port are kept."""

from mongoemu.commands.controls.reconnection import outlast_dead_connections
from mongoemu.node.state import Node
from mongoemu.versions import profile_of


async def answer_as(node: Node, version: str) -> None:
    """Switch versions, and cut the connections so that drivers negotiate anew."""
    node.parameters["featureCompatibilityVersion"] = {"version": version}
    if version == node.profile.version:
        return
    node.settings.server_version, node.profile = version, profile_of(version)
    for collection in node.catalog:
        collection.rules = None  # they were compiled for the other version
    node.hang_up_on(node.clients.values())
    await outlast_dead_connections(node)
