"""Tells the test fixtures what a server holds, when they reroute an application's clients."""

from mongoemu.node.state import Node
from mongoemu_storage.namespaces import INTERNAL_DATABASES


def has_users(node: Node) -> bool:
    return bool(node.directory.records("user"))


def has_data(node: Node) -> bool:
    return has_users(node) or any(
        collection.namespace.db not in INTERNAL_DATABASES for collection in node.catalog
    )
