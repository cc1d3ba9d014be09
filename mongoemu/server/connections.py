"""One client's conversation: a frame comes in, its command runs, a frame goes out."""

from contextlib import suppress
from itertools import count

import trio

from mongoemu.commands.dispatch import error_reply, execute
from mongoemu.node.client import Client
from mongoemu.node.operation import CloseConnection, Operation
from mongoemu.node.state import Node
from mongoemu.node.unexpected import as_mongo_error, contained
from mongoemu.server.large_requests import (
    LARGE_BODY_BYTES,
    check_sizes,
    lift_documents,
    split_sequences,
)
from mongoemu.server.transport.plain import Transport
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec import decode
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document
from mongoemu_wire import FrameReader, ProtocolError, Request, encode_reply, parse_request

_REPLY_ID_MASK = 0x7FFFFFFF
_LEGACY_COMMANDS = (
    "hello",
    "isMaster",
    "ismaster",
    "saslStart",
    "saslContinue",
    "authenticate",
    "buildinfo",
    "buildInfo",
)


class Connection:
    def __init__(self, node: Node, transport: Transport, client: Client) -> None:
        self._node = node
        self._transport = transport
        self._client = client
        self._next_id = map(_REPLY_ID_MASK.__and__, count(1)).__next__
        self._is_awaited: bool | None = None  # whether the request in hand wants a reply

    async def serve(self, delay: float) -> None:
        """Serve the connection. Any failure ends only this connection."""
        try:
            with contained("a connection"), suppress(OSError, ProtocolError):
                if delay:
                    await trio.sleep(delay)
                try:
                    await self._converse()
                except CloseConnection:
                    self._node.hang_ups += 1
                    self._transport.hang_up()
        finally:
            self._is_awaited = None
            self._transport.close()
            self._node.disconnect(self._client)

    async def _converse(self) -> None:
        frames, transport = FrameReader(), self._transport
        self._client.is_ahead = self._is_client_ahead
        while data := await (
            transport.receive_rest(frames.held) if frames.held else transport.receive()
        ):
            self._node.activity.bytes_in += len(data)
            for place, frame in enumerate(frames.feed(data)):
                if place:
                    await trio.lowlevel.checkpoint()
                await self._answer(parse_request(frame), len(frame))
            frame = b""  # an idle connection would keep its last message
            self._is_awaited = None

    def _is_client_ahead(self) -> bool:
        return self._transport.has_input() if self._is_awaited is None else not self._is_awaited

    async def _answer(self, request: Request, size: int) -> None:
        node, client = self._node, self._client
        self._is_awaited = wants_reply = not request.flags or request.wants_reply
        client.requests += 1
        if request.unsplit:
            await split_sequences(request)
        body: Document | None
        template = None
        try:
            if size > LARGE_BODY_BYTES or request.compressor is not None:
                check_sizes(request)
                if len(request.body) > LARGE_BODY_BYTES:
                    await lift_documents(request)
            if request.legacy_namespace is None:
                label = node.profile.version, *request.sequences  # checks depend on these too
                body, template = node.templates.decode(request.body, label)
            else:
                body = _legacy_command(request.legacy_namespace, decode(request.body))
        except Exception as error:
            body, refusal = None, as_mongo_error(error, "decoding")
            reply = error_reply(Operation(node, client, {}, {}), refusal)
            if wants_reply:
                await self._transport.send(encode_reply(request, self._next_id(), reply))
        while body is not None:
            operation = Operation(node, client, body, request.sequences, template)
            if request.flags:
                operation.response.exhaust_allowed = request.exhaust_allowed
                operation.response.is_wanted = wants_reply
            reply = await execute(operation)
            if not wants_reply:
                return
            body, template = operation.response.next_body, None
            reply_id = self._next_id()
            frame = encode_reply(request, reply_id, reply, body is not None)
            node.activity.bytes_out += len(frame)
            del reply  # hold only the frame while a slow client reads
            try:
                await self._transport.send(frame)
            except OSError:
                # Nobody else can continue an exhaust cursor.
                if body is not None and "getMore" in body:
                    self._end_cursor(body["getMore"])
                raise
            if body is not None:
                request.id = reply_id  # each reply of an exhaust stream answers the one before
                await trio.lowlevel.checkpoint()

    def _end_cursor(self, number: int) -> None:
        self._node.cursors.kill_where(lambda cursor: cursor.id == number)


def _legacy_command(namespace: str, body: Document) -> Document:
    db, _, collection = namespace.partition(".")
    wrapped = body.get("$query", body.get("query"))
    command = wrapped if type(wrapped) is dict else body
    name = next(iter(command), "")
    if collection != "$cmd" or name not in _LEGACY_COMMANDS:
        raise MongoError(
            codes.UnsupportedOpQueryCommand,
            f"Unsupported OP_QUERY command: {name}. The client driver may require an upgrade. For "
            "more details see https://dochub.mongodb.org/core/legacy-opcode-removal",
        )
    return {**command, "$db": db}
