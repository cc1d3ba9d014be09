"""Changes the version that a running server answers as. Its data and its port are kept."""

from mongoemu.node.state import Node
from mongoemu.versions import profile_of


def answer_as(node: Node, version: str) -> bool:
    """Switch versions, and return whether connections were cut, as they must be to renegotiate."""
    node.parameters["featureCompatibilityVersion"] = {"version": version}
    if version == node.profile.version:
        return False
    node.settings.server_version, node.profile = version, profile_of(version)
    for collection in node.catalog:
        collection.rules = None  # they were compiled for the other version
    node.hang_up_on(node.clients.values())
    return bool(node.clients)
