"""Waiting until this process's pymongo clients have heard of an election.

A write that is sent before then goes to the former primary. If the news arrives while pymongo is
connecting for it, pymongo does not even retry it. A test that writes right after a failover would
fail now and then.
"""

from threading import Event

from pymongo.mongo_client import MongoClient
from pymongo.server_description import ServerDescription

_POLL_SECONDS = 0.0005
_MOST_POLLS = 4000  # a client that polls the server, or whose `hello` is held, may never agree


def wait_for_monitors(is_primary_by_port: dict[int, bool]) -> None:
    def is_stale(server: ServerDescription) -> bool:
        is_primary = is_primary_by_port.get(server.address[1] or 0)
        if is_primary is None or server.error is not None:
            return False
        return not server.is_server_type_known or server.is_writable != is_primary

    for _ in range(_MOST_POLLS):
        if not any(map(is_stale, _monitored_servers())):
            return
        Event().wait(_POLL_SECONDS)  # the test may have patched `time.sleep`


def _monitored_servers() -> list[ServerDescription]:
    """pymongo keeps a private list of its clients, in order to reset them after a fork."""
    clients = filter(None, (reference() for reference in MongoClient._clients.valuerefs()))
    return [
        server
        for client in clients
        if client._topology._opened
        for server in client.topology_description.server_descriptions().values()
    ]
