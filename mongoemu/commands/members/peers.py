"""The processes of one replica set talk by commands, and authenticate with `--keyFile`."""

import hmac
import struct
from contextlib import suppress
from pathlib import Path

import trio

from mongoemu.node.settings import Settings
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.types import Document
from mongoemu_wire import FrameReader, ProtocolError

_TIMEOUT_SECONDS = 10
_OP_MSG = 2013
_HEADER = struct.Struct("<4iIB")  # the message header, OP_MSG's flags, and the section's kind


def split_host(host: str) -> tuple[str, int]:
    name, _, port = host.rpartition(":")
    return name.strip("[]"), int(port)


async def dial(host: str) -> trio.SocketStream:
    """Connect to another process. Every failure is raised as a `MongoError`."""
    try:
        with trio.fail_after(_TIMEOUT_SECONDS):
            return await trio.open_tcp_stream(*split_host(host))
    except (OSError, UnicodeError, OverflowError, trio.TooSlowError) as error:
        cause = error.__cause__ or error
        reason = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause
        message = f"Error connecting to {host} :: caused by :: {str(reason) or 'timed out'}"
        raise MongoError(codes.HostUnreachable, message) from None


async def ask(stream: trio.SocketStream, command: Document) -> Document:
    body, frames = codec.encode({**command, "$db": "admin"}), FrameReader()
    reply: Document = {"code": codes.HostUnreachable, "errmsg": "it did not answer"}
    with suppress(trio.BrokenResourceError, ProtocolError), trio.move_on_after(_TIMEOUT_SECONDS):
        await stream.send_all(_HEADER.pack(_HEADER.size + len(body), 1, 0, _OP_MSG, 0, 0) + body)
        async for data in stream:
            if whole := frames.feed(bytes(data)):
                reply = codec.decode(whole[0][_HEADER.size :])
                break
    if not reply.get("ok"):
        raise MongoError(reply.get("code", codes.CommandFailed), str(reply.get("errmsg")))
    return reply


def proof(settings: Settings, *facts: bytes) -> bytes:
    """An HMAC under the `--keyFile`, to prove that we have the key without sending it."""
    return hmac.digest(_key(settings), b"".join(facts), "sha256")


def check_proof(given: object, settings: Settings, *facts: bytes) -> None:
    if type(given) is not bytes or not hmac.compare_digest(given, proof(settings, *facts)):
        raise MongoError(codes.AuthenticationFailed, "the members do not have the same --keyFile")


def _key(settings: Settings) -> bytes:
    if settings.tlsMode != "disabled":
        raise unsupported("TLS between the processes of a replica set; use --members instead")
    if settings.keyFile is None:
        if settings.auth:
            message = "with --auth, the processes of a replica set need the same --keyFile"
            raise MongoError(codes.AuthenticationFailed, message)
        return b""
    try:
        key = b"".join(Path(settings.keyFile).read_text("utf-8-sig").encode().split())
    except (OSError, UnicodeError) as error:
        raise MongoError(codes.AuthenticationFailed, f"cannot read --keyFile: {error}") from None
    if not key:
        raise MongoError(codes.AuthenticationFailed, "the --keyFile is empty")
    return key
