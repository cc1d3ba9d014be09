"""`mongoemu ping`. Health checks run it often, so it loads no driver and no codec."""

import socket
import struct
from urllib.parse import parse_qsl, urlsplit

_TIMEOUT_SECONDS = 5
_OP_MSG = 2013
_FIELDS = b"\x10hello\0\1\0\0\0" + b"\x02$db\0\6\0\0\0admin\0"
_HELLO = bytes(5) + struct.pack("<i", len(_FIELDS) + 5) + _FIELDS + b"\0"
_REQUEST = struct.pack("<4i", 16 + len(_HELLO), 1, 0, _OP_MSG) + _HELLO
_IS_PRIMARY = b"\x08isWritablePrimary\0\1"
_KNOWS_PRIMARY = b"\x02primary\0"
_CERTIFICATE_WANTED = ("TLSV13_ALERT_CERTIFICATE_REQUIRED", "SSLV3_ALERT_HANDSHAKE_FAILURE")
_LONGEST_REPLY = 16 * 1024


def why_not_ready(uri: str, without_certificate: bool = False) -> str | None:
    """Why the server is not ready; None if it, or a primary that it knows of, takes writes.

    The text never holds the URI, which may have a password. Of several hosts, the first is asked.
    With `without_certificate`, a demand for a client certificate counts as ready.
    """
    try:
        parts = urlsplit(uri if "://" in uri else f"mongodb://{uri}")
        parts = parts._replace(netloc=parts.netloc.rpartition("@")[2].partition(",")[0])
        host, port = parts.hostname or "", parts.port or 27017
    except ValueError:
        host = ""
    if not host or parts.scheme != "mongodb":
        return "expected a URI such as mongodb://127.0.0.1:27017"
    options = {name.lower(): value for name, value in parse_qsl(parts.query)}
    try:
        with _connect(host, port, options) as connection, connection.makefile("rb") as reader:
            connection.sendall(_REQUEST)
            size = int.from_bytes(reader.read(4), "little")
            reply = reader.read(size - 4) if 4 < size < _LONGEST_REPLY else b""
    except (OSError, UnicodeError) as error:
        if without_certificate and getattr(error, "reason", "") in _CERTIFICATE_WANTED:
            return None
        return f"no answer from {host}:{port}: {error}"
    is_ready = _IS_PRIMARY in reply or _KNOWS_PRIMARY in reply
    return None if is_ready else f"{host}:{port} did not answer as a primary"


def _connect(host: str, port: int, options: dict[str, str]) -> socket.socket:
    def enabled(*names: str) -> bool:
        return any(options.get(name) == "true" for name in names)

    if not enabled("tls", "ssl"):
        return socket.create_connection((host, port), _TIMEOUT_SECONDS)
    import ssl

    context = ssl.create_default_context(cafile=options.get("tlscafile"))
    if "tlscertificatekeyfile" in options:
        context.load_cert_chain(options["tlscertificatekeyfile"])
    insecure = enabled("tlsinsecure", "tlsallowinvalidcertificates")
    context.check_hostname = not insecure and not enabled("tlsallowinvalidhostnames")
    context.verify_mode = ssl.CERT_NONE if insecure else ssl.CERT_REQUIRED
    plain = socket.create_connection((host, port), _TIMEOUT_SECONDS)
    return context.wrap_socket(plain, server_hostname=host)
