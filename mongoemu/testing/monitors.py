"""Waiting until this process's pymongo clients have heard of an election.

A write that is sent before then goes to the former primary. If the news arrives while pymongo is
connecting for it, pymongo does not even retry it. A test that writes right after a failover would
fail now and then.
"""

from collections.abc import Callable
from threading import Event
from typing import Any

from pymongo.mongo_client import MongoClient
from pymongo.server_description import ServerDescription

_POLL_SECONDS = 0.0005
_MOST_POLLS = 4000  # a client whose `hello` is held may never agree


def wait_for_monitors(call: Callable[..., Any]) -> None:
    for _ in range(_MOST_POLLS):
        # Asked each time, as a short step-down may end meanwhile.
        states = {port: state for _, port, state in call("members.describe")}
        if all(_agrees(seen, states.get(seen.address[1])) for seen in _monitored_servers()):
            return
        Event().wait(_POLL_SECONDS)  # the test may have patched `time.sleep`


def _agrees(seen: ServerDescription, state: str | None) -> bool:
    if state is None or seen.error is not None:  # another server, or one that it will not write to
        return True
    return seen.is_server_type_known and seen.is_writable == (state == "PRIMARY")


def _monitored_servers() -> list[ServerDescription]:
    """pymongo keeps a private list of its clients, in order to reset them after a fork."""
    clients = filter(None, (reference() for reference in MongoClient._clients.valuerefs()))
    return [
        server
        for client in clients
        if client._topology._opened
        and getattr(client.options, "server_monitoring_mode", None) != "poll"
        for server in client.topology_description.server_descriptions().values()
    ]
