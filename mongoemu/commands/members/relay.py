"""A relay: a process that has joined another's replica set, and forwards its clients there.

That other process, which holds the data of all members, is called the first.
"""

import math
import socket
from collections.abc import Awaitable
from contextlib import suppress
from os import urandom
from weakref import WeakKeyDictionary

import trio

from mongoemu.commands.dispatch import lock_and_handle
from mongoemu.commands.members import peers
from mongoemu.execution.kinds.server_documents import SET_ROLE, keep_document
from mongoemu.node.client import Client
from mongoemu.node.command import Reply
from mongoemu.node.operation import CloseConnection, Operation
from mongoemu.node.state import Node
from mongoemu.node.topology import REPLICA_SET
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document

_WATCH_SECONDS = 0.05
_ANSWERED_LOCALLY = frozenset(
    {
        *("hello", "isMaster", "ping", "buildInfo", "endSessions", "shutdown"),
        *("replSetInitiate", "emuJoinSet"),
    }
)


class Relay:
    """Forwards this process's clients to the first process. Its own data is no longer served."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._nonces: WeakKeyDictionary[Client, tuple[bytes, bytes]] = WeakKeyDictionary()
        self._link: Client | None = None  # the first process's connection
        self._first = ""
        self._ticket = b""

    def answer(self, operation: Operation) -> Document:
        """`emuJoinSet`: nonces, then proofs, then orders. The caller proves its key first."""
        node, arguments, client = self._node, operation.arguments, operation.client
        if "nonce" in arguments:
            nonces = self._nonces[client] = bytes(arguments["nonce"]), urandom(32)
            return {"processId": operation.endpoint.process_id, "nonce": nonces[1]}
        if client not in self._nonces:
            raise bad_value("emuJoinSet is for the processes of a replica set")
        peers.check_proof(arguments.get("proof"), node.settings, b"first", *self._nonces[client])
        self._check_free(arguments["emuJoinSet"])
        if not arguments.keys() >= {"first", "ticket", "order"}:
            return {"proof": peers.proof(node.settings, b"relay", *self._nonces[client])}
        self._ticket = bytes(arguments["ticket"])
        if self._link is not client:
            self._join(client, arguments["first"])
        if arguments["order"] == "shutdown":
            node.shutdown.set()
        (node.ports.refuse if arguments["order"] == "refuse" else node.ports.open)()
        return {}

    def wait_for_first(self, first: str) -> None:
        topology = self._node.topology
        self._first, self._node.routing = first, self._refuse
        topology.is_relay = topology.initiated = True
        topology.writable, topology.frozen_until = False, math.inf
        topology.announce_change()

    def _check_free(self, set_name: str) -> None:
        node, topology = self._node, self._node.topology
        if topology.kind != REPLICA_SET or topology.set_name != set_name:
            problem = f"it was not started with --replSet {set_name}"
        elif node.members or topology.is_forming or (topology.initiated and not topology.is_relay):
            problem = "it is in a replica set already"
        else:
            return
        raise MongoError(codes.InvalidReplicaSetConfig, problem)

    def _join(self, link: Client, first: str) -> None:
        node = self._node
        self.wait_for_first(first)
        keep_document(node, SET_ROLE, {"_id": "relay", "host": first})
        self._link, node.relay = link, self._forward
        for client in node.clients.values():
            if client is not link:
                client.hang_up()
        node.tasks.start_soon(self._watch, link)

    async def _watch(self, link: Client) -> None:
        while link.id in self._node.clients:
            await trio.sleep(_WATCH_SECONDS)
        if self._link is link:
            self._link = self._node.relay = None
            self._node.ports.open()

    def _refuse(self, operation: Operation, read_concern: Document | None) -> Awaitable[Reply]:
        if operation.command.name in ("saslStart", "saslContinue"):
            return _log_in_or_hang_up(operation)
        if operation.command.name in _ANSWERED_LOCALLY:
            return lock_and_handle(operation)
        message = f"node is not in primary or recovering state: its data is in {self._first}"
        raise MongoError(codes.NotPrimaryOrSecondary, f"{message}, which is not running")

    async def _forward(self, connected: socket.socket, address: str) -> None:
        link = self._link
        async with trio.SocketStream(trio.socket.from_stdlib_socket(connected)) as client:
            try:
                async with await peers.dial(self._first) as first:
                    await peers.ask(first, {"emuRelay": self._ticket, "client": address})
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(_copy, client, first, nursery.cancel_scope)
                        nursery.start_soon(_copy, first, client, nursery.cancel_scope)
            except MongoError as error:
                if error.code == codes.Unauthorized and link is not None:
                    link.hang_up()  # the first process has restarted, and will reconnect


async def _log_in_or_hang_up(operation: Operation) -> Reply:
    """The set's users are in the first process, so a login that fails here may be a right one."""
    try:
        return await lock_and_handle(operation)
    except MongoError:
        raise CloseConnection from None


async def _copy(source: trio.SocketStream, sink: trio.SocketStream, both: trio.CancelScope) -> None:
    with suppress(trio.BrokenResourceError):
        async for data in source:
            await sink.send_all(data)
    both.cancel()
