"""The first process's link to another process, which relays one member's clients to it."""

import hmac
from contextlib import suppress
from os import urandom
from typing import NoReturn

import trio

from mongoemu.commands.members import peers
from mongoemu.node.members.member import Member
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_RETRY_SECONDS = 0.25


class Link:
    """The connection to a relay, which serves as its member's `Ports`.

    The member is down whenever this connection is.
    """

    def __init__(self, node: Node, host: str) -> None:
        self._node = node
        self._host = host
        self._stream: trio.SocketStream | None = None
        self._greeting: Document = {}
        self._nonce = b""
        self._order = "serve"
        self._waiting = trio.CancelScope()
        self.ticket: bytes | None = None  # the secret that the relay shows for each client

    def open(self) -> None:
        self._give("serve")

    def refuse(self) -> None:
        self._give("refuse")

    def shut_down(self) -> None:
        self._give("shutdown")

    def _give(self, order: str) -> None:
        if self._order not in (order, "shutdown"):
            self._order = order
            self._waiting.cancel()

    async def greet(self) -> object:
        """Returns the process id that the host answers with, which may be one of this server's."""
        self._stream, self._nonce = await peers.dial(self._host), urandom(32)
        hello = {"emuJoinSet": self._node.topology.set_name, "nonce": self._nonce}
        self._greeting = await peers.ask(self._stream, hello)
        return self._greeting.get("processId")

    async def exchange_proofs(self) -> None:
        reply = await self._ask_with_proof({})
        peers.check_proof(reply.get("proof"), self._node.settings, b"relay", *self._nonces)

    async def instruct(self, first_host: str) -> str:
        """Send the current order, which also makes the process a relay. Returns that order."""
        self.ticket, order = self.ticket or urandom(32), self._order
        await self._ask_with_proof({"first": first_host, "ticket": self.ticket, "order": order})
        return order

    async def _ask_with_proof(self, fields: Document) -> Document:
        assert self._stream is not None
        proof = peers.proof(self._node.settings, b"first", *self._nonces)
        command = {"emuJoinSet": self._node.topology.set_name, "proof": proof, **fields}
        return await peers.ask(self._stream, command)

    def close(self) -> None:
        if self._stream is not None:
            self._stream.socket.close()
        self._stream = self.ticket = None

    async def keep(self, member: Member) -> NoReturn:
        """Notice when the other process dies, and take it back in when it has started again."""
        replica_set = self._node.members
        assert replica_set is not None
        while True:
            try:
                with suppress(MongoError, trio.BrokenResourceError):
                    if self._stream is None:
                        await self.greet()
                        await self.exchange_proofs()
                    while True:
                        given = await self.instruct(replica_set.members[0].host)
                        member.is_lost = False
                        replica_set.settle()
                        if given == self._order and await self._ends_before_next_order():
                            break
            finally:
                self.close()
            member.is_lost = True
            self._order = "refuse" if member.condition.is_stopped else "serve"
            replica_set.settle()
            await trio.sleep(_RETRY_SECONDS)

    async def _ends_before_next_order(self) -> bool:
        assert self._stream is not None
        with trio.CancelScope() as self._waiting:
            await self._stream.receive_some()
            return True
        return False

    @property
    def _nonces(self) -> tuple[bytes, bytes]:
        theirs = self._greeting.get("nonce")
        return self._nonce, theirs if type(theirs) is bytes else b""


def admit_relayed(operation: Operation) -> Document:
    """`emuRelay`: from now on this connection carries a client of the member with this ticket."""
    replica_set, arguments = operation.node.members, operation.arguments
    for member in replica_set.members if replica_set else ():
        ticket = member.ports.ticket if isinstance(member.ports, Link) else None
        if ticket is not None and hmac.compare_digest(ticket, bytes(arguments["emuRelay"])):
            operation.client.member, operation.client.address = member, arguments["client"]
            return {}
    raise MongoError(codes.Unauthorized, "no relay has this ticket")
