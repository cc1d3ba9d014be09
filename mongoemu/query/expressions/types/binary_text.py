"""The formats in which `$convert` reads and writes binary data as text."""

import base64
import re
from collections.abc import Callable
from uuid import UUID

from bson.binary import OLD_BINARY_SUBTYPE, UUID_SUBTYPE

from mongoemu.query.expressions.strings.sizes import checked_text
from mongoemu.query.expressions.types.casts import failure
from mongoemu_storage.values.errors import MongoError, bad_value, unsupported
from mongoemu_storage.values.types import binary_data, binary_subtype, make_binary

_BASE64 = re.compile(rb"[A-Za-z0-9+/]*={0,2}")
_BASE64_URL = re.compile(rb"[A-Za-z0-9_-]*={0,2}")
_NOT_HEX = re.compile(rb"[^0-9a-fA-F]")
_UUID = re.compile(rb"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


def _read_base64(text: bytes, alphabet: re.Pattern[bytes] = _BASE64) -> bytes:
    if len(text) % 4:
        raise bad_value("invalid base64")
    if not alphabet.fullmatch(text):
        raise bad_value("Invalid base64 character")
    return base64.urlsafe_b64decode(text)


def _read_base64_url(text: bytes) -> bytes:
    return _read_base64(text + b"=" * (-len(text) % 4 % 3), _BASE64_URL)


def _read_hex(text: bytes) -> bytes:
    if len(text) % 2:
        raise bad_value("Hex blob with odd digit count")
    if wrong := _NOT_HEX.search(text):
        raise bad_value(f"The character \\x{wrong[0].hex()} failed to parse from hex.")
    return bytes.fromhex(text.decode())


def _read_uuid(text: bytes) -> bytes:
    if not _UUID.fullmatch(text):
        raise bad_value(f"Invalid UUID string: {text.decode(errors='surrogateescape')}")
    return UUID(text.decode()).bytes


def is_uuid(data: bytes) -> bool:
    return binary_subtype(data) == UUID_SUBTYPE and len(data) == 16


def _write_uuid(data: bytes) -> str:
    if not is_uuid(data):
        raise bad_value("BinData does not represent a valid UUID")
    return str(UUID(bytes=bytes(data)))


def _write_utf8(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise bad_value("BinData does not represent a valid UTF-8 string") from None


_READERS: dict[str, Callable[[bytes], bytes]] = {
    "base64": _read_base64,
    "base64url": _read_base64_url,
    "hex": _read_hex,
    "utf8": bytes,
    "uuid": _read_uuid,
}
WRITERS: dict[str, Callable[[bytes], str]] = {
    "auto": lambda data: WRITERS["uuid" if is_uuid(data) else "base64"](data),
    "base64": lambda data: base64.b64encode(data).decode(),
    "base64url": lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
    "hex": lambda data: data.hex().upper(),
    "utf8": _write_utf8,
    "uuid": _write_uuid,
}


def with_subtype(subtype: int, data: bytes) -> bytes:
    data = bytes(binary_data(data))
    if subtype == OLD_BINARY_SUBTYPE:
        if data[:4] != max(len(data) - 4, 0).to_bytes(4, "little"):
            raise unsupported("binary data of subtype 2 that does not start with its length")
        data = data[4:]
    return make_binary(data, subtype)


def read_binary(format_name: str, subtype: int, text: str) -> bytes:
    try:
        if (format_name == "uuid") != (subtype == UUID_SUBTYPE):
            raise bad_value("Only the 'uuid' format is allowed with the UUID subtype")
        if format_name not in _READERS:
            raise bad_value(f"Invalid format '{format_name}'")
        data = _READERS[format_name](text.encode(errors="surrogateescape"))
    except MongoError as error:
        raise failure(f"Failed to parse BinData '{text}'", error.message) from None
    return with_subtype(subtype, data)


def write_binary(format_name: str, data: bytes) -> str:
    try:
        return checked_text(WRITERS[format_name](binary_data(data)))
    except MongoError as error:
        shown = f'BinData({binary_subtype(data)}, "{binary_data(data).hex().upper()}")'
        raise failure(f"Failed to convert '{shown}' to string", error.message) from None
