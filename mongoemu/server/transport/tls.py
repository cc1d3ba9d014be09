"""TLS, laid over a client's plain transport."""

import socket
import ssl
from contextlib import suppress

from mongoemu.node.settings import Settings, StartupError
from mongoemu.server.transport.backlog import Backlog
from mongoemu.server.transport.lingering import Lingering
from mongoemu.server.transport.plain import Transport

_RECORD_BYTES = 1 << 14
_HEADER_BYTES = 12
# In a request, the header's `responseTo` is 0 or -1. In a TLS hello those bytes never are.
_PLAIN_RESPONSE_TO = (bytes(4), b"\xff" * 4)
_OLD_PROTOCOLS = {"none", "TLS1_0", "TLS1_1"}
_HANDSHAKE, _CERTIFICATE = 22, 11  # a TLS record's type, and a handshake message's
_NO_CHECK_TIME = 0x200000  # OpenSSL's X509_V_FLAG_NO_CHECK_TIME


def make_context(settings: Settings) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _limit_protocols(context, {*settings.tlsDisabledProtocols.split(",")} - _OLD_PROTOCOLS)
    path = settings.tlsCertificateKeyFile or ""
    try:
        # With no password at all, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(path, password=settings.tlsCertificateKeyFilePassword or "")
        if settings.tlsCAFile is not None:
            context.load_verify_locations(path := settings.tlsCAFile)
    except ssl.SSLError:
        wanted = (
            "certificates in PEM format"
            if path is settings.tlsCAFile
            else "a certificate and its key in PEM format, and the key's password if it has one"
        )
        raise StartupError(f"cannot use {path}: expected {wanted}") from None
    except OSError as error:
        raise StartupError(f"cannot read {path}: {error.strerror}") from None
    if settings.tlsCAFile is None:
        return context
    if not settings.tlsAllowConnectionsWithoutCertificates:
        context.verify_mode = ssl.CERT_REQUIRED
        if settings.tlsAllowInvalidCertificates:
            _trust_any_certificate(context)
    elif not settings.tlsAllowInvalidCertificates:
        context.verify_mode = ssl.CERT_OPTIONAL
    return context


def _trust_any_certificate(context: ssl.SSLContext) -> None:
    """`ssl` verifies each certificate that it asks for, so trust each one as it arrives."""

    def on_message(_: object, way: str, version: int, layer: int, kind: int, data: bytes) -> None:
        if (way, layer, kind) == ("read", _HANDSHAKE, _CERTIFICATE):
            # The first certificate follows its 3-byte length (RFC 5246 7.4.2, RFC 8446 4.4.2).
            start = 11 if version == ssl.TLSVersion.TLSv1_3 else 10
            certificate = data[start : start + int.from_bytes(data[start - 3 : start])]
            with suppress(ssl.SSLError, ValueError):  # none was sent; the handshake fails
                context.load_verify_locations(cadata=certificate)

    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _NO_CHECK_TIME
    context._msg_callback = on_message  # type: ignore[attr-defined]


def _limit_protocols(context: ssl.SSLContext, disabled: set[str]) -> None:
    if disabled == {"TLS1_2"}:
        context.minimum_version = ssl.TLSVersion.TLSv1_3
    elif disabled == {"TLS1_3"}:
        context.maximum_version = ssl.TLSVersion.TLSv1_2
    elif disabled:
        raise StartupError("--tlsDisabledProtocols takes TLS1_0, TLS1_1, and TLS1_2 or TLS1_3")


class TlsTransport(Transport):
    """A transport that detects from the client's first bytes whether it speaks TLS."""

    def __init__(
        self,
        connected: socket.socket,
        lingering: Lingering,
        backlog: Backlog,
        context: ssl.SSLContext,
        only: bool,
    ) -> None:
        super().__init__(connected, lingering, backlog)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._only = only
        self._is_plain: bool | None = None

    async def receive(self) -> bytes:
        data = await (self._first_bytes() if self._is_plain is None else super().receive())
        if self._is_plain:
            return b"" if self._only else data
        while data:
            if text := await self._decrypt(data):
                return text
            data = await super().receive()
        return b""

    async def send(self, data: bytes) -> None:
        if not self._is_plain:
            self._tls.write(data)
            data = self._outgoing.read()
        await super().send(data)

    async def _first_bytes(self) -> bytes:
        data = b""
        while len(data) < _HEADER_BYTES:
            if not (more := await super().receive()):
                return b""
            data += more
        self._is_plain = data[8:_HEADER_BYTES] in _PLAIN_RESPONSE_TO
        return data

    async def _decrypt(self, data: bytes) -> bytes:
        """Reading also carries on the handshake, whose answers and alerts are sent here."""
        self._incoming.write(data)
        records = []
        try:
            with suppress(ssl.SSLWantReadError):
                while record := self._tls.read(_RECORD_BYTES):
                    records.append(record)
                if not records:
                    raise ConnectionResetError  # the client has ended TLS
        finally:
            if self._outgoing.pending:
                await super().send(self._outgoing.read())
        return b"".join(records)
