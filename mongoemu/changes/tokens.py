"""Resume tokens: a point in the change log and the event there, as the hex of a KeyString.

| version | MongoDB | fields |
|---|---|---|
| BINARY | 3.6 | time, document key or null, UUID |
| 0 | 4.0 | time, 0, index, UUID, document key |
| 1 | 4.2 | time, 1, type, index, from invalidate, UUID, document key |
| 2 | 8.0 | time, 2, type, index, from invalidate, UUID or null, identifier, fragment |
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from typing import Any, NamedTuple

from bson import Binary, Timestamp

from mongoemu.changes import keystring
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.types import MISSING, Document, cluster_time, timestamp

BINARY = -1  # the version given to MongoDB 3.6's binary tokens
VERSIONS = (0, 1, 2)
HIGH_WATER_MARK, EVENT = 0, 128

_HEX = re.compile("[0-9A-Fa-f]*")
# The marker of a timestamp, which every token begins with, is "g" in base64.
_BINARY_TEXT = re.compile("(?=g)([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?")
# Versions 0 and 1 know these events, and identify them by the document key alone.
_CLASSIC = frozenset({"insert", "update", "replace", "delete", "drop", "rename", "dropDatabase"})


class Token(NamedTuple):
    time: int
    version: int
    type: int = HIGH_WATER_MARK
    position: int = 0  # among the changes that share `time`
    from_invalidate: bool = False
    uuid: Binary | None = None
    identifier: Document | None = None
    fragment: int | None = None

    @property
    def is_high_water_mark(self) -> bool:
        """Whether the token names no event, but the point just before all events of its time."""
        return self == Token(self.time, self.version)

    def to_document(self) -> Document:
        data, type_bits = keystring.encode(self._key())
        document: Document = {"_data": data if self.version == BINARY else data.hex().upper()}
        if type_bits:
            document["_typeBits"] = type_bits
        return document

    def describe(self) -> Document:
        """The fields that its version has, under MongoDB's names."""
        modern = self.version >= 1
        fields = {
            "version": "3.6" if self.version == BINARY else self.version,
            "clusterTime": timestamp(self.time),
            "tokenType": ("event" if self.type == EVENT else "highWaterMark") if modern else None,
            "txnOpIndex": None if self.version == BINARY else self.position,
            "fromInvalidate": self.from_invalidate if modern else None,
            "uuid": self.uuid,
            "eventIdentifier" if self.version == 2 else "documentKey": self.identifier,
            "fragmentNum": self.fragment,
        }
        return {name: value for name, value in fields.items() if value is not None}

    def _key(self) -> list[Any]:
        key: list[Any] = [timestamp(self.time)]
        if self.version == BINARY:
            key.append(self.identifier)
            return key if self.uuid is None else [*key, self.uuid]
        if self.version == 0:
            key += (0, self.position)
        else:
            key += (self.version, self.type, self.position, self.from_invalidate)
        if self.uuid is None and self.version < 2:
            return key
        rest = [part for part in (self.identifier, self.fragment) if part is not None]
        return [*key, self.uuid, *rest]


def identify(
    version: int, operation: str, key: Document | None, description: Document | None = None
) -> Document | None:
    """The token's `eventIdentifier`, which tells apart events at one place in the log."""
    if version < 2 and operation in _CLASSIC:
        return key
    fields = {"operationType": operation, "documentKey": key, "operationDescription": description}
    return {name: value for name, value in fields.items() if value is not None}


def check_shape(document: Document, strict: bool) -> None:
    if type(document.get("_data")) not in ((str,) if strict else (str, bytes)):
        message = "Bad resume token: _data of missing or of wrong type. Expected string, got"
        raise MongoError(40647, f"{message} {render_value(document)}")
    if type(document.get("_typeBits", b"")) is not bytes:
        message = f"Bad resume token: _typeBits of wrong type {render_value(document)}"
        raise MongoError(40648, message)


def parse_token(document: Document, strict: bool = False) -> Token:
    """`strict` refuses 3.6's binary form, as MongoDB 8.0 does."""
    check_shape(document, strict)
    data = document["_data"]
    if type(data) is str and (len(data) % 2 or not _HEX.fullmatch(data)):
        raise failed_to_parse("resume token string was not a valid hex string")
    key = data if type(data) is bytes else bytes.fromhex(data)
    fields = iter(keystring.decode(key, document.get("_typeBits")))
    first = _next(fields, 40649, "invalid empty resume token")
    time = cluster_time(first) if type(first) is Timestamp else 0
    token = _parse_binary(time, fields) if type(data) is bytes else _parse_numbered(time, fields)
    _require(next(fields, MISSING) is MISSING, 40646, "invalid oversized resume token")
    return token


def token_from_text(text: str, type_bits: bytes | None) -> Token:
    """Parse a token's `_data` as a shell prints it: hex, or base64 for the binary form."""
    data = b64decode(text) if _BINARY_TEXT.fullmatch(text) else "".join(text.split())
    return parse_token({"_data": data, "_typeBits": type_bits or b""})


def _require(condition: bool, code: int, message: str) -> None:
    if not condition:
        raise MongoError(code, message)


def _next(fields: Iterator[Any], code: int, message: str) -> Any:
    value = next(fields, MISSING)
    _require(value is not MISSING, code, message)
    return value


# For each fixed field: its type, the code if it is absent, and the error if it has another type.
_FIXED: dict[str, tuple[type, int, int, str]] = {
    "version": (int, 50796, 50854, "Invalid resume token: wrong type for version"),
    "tokenType": (int, 51055, 51056, "Resume Token tokenType is not an int."),
    "txnOpIndex": (int, 50793, 50855, "Resume Token txnOpIndex is not an integer"),
    "fromInvalidate": (bool, 50872, 50870, "Resume Token fromInvalidate is not a boolean."),
}


def _fixed(fields: Iterator[Any], name: str) -> Any:
    kind, absent, code, message = _FIXED[name]
    value = _next(fields, absent, f"Resume Token does not contain {name}")
    _require(type(value) is kind, code, message)
    return value


def _parse_numbered(time: int, fields: Iterator[Any]) -> Token:
    version = _fixed(fields, "version")
    _require(version in VERSIONS, 50795, "Invalid Resume Token: only supports version 0, 1 and 2")
    kind = _fixed(fields, "tokenType") if version else EVENT
    _require(kind in (HIGH_WATER_MARK, EVENT), 51057, f"Token type {kind} not recognized")
    position = _fixed(fields, "txnOpIndex")
    _require(position >= 0, 50794, "Invalid Resume Token: txnOpIndex should be non-negative")
    from_invalidate = _fixed(fields, "fromInvalidate") if version else False
    uuid = _next(fields, 6189500, "Expected UUID or null") if version == 2 else next(fields, None)
    token = Token(time, version, kind, position, from_invalidate, _checked_uuid(uuid))

    identifier = next(fields, MISSING)
    if identifier is MISSING:
        message = "Expected an eventIdentifier for an event resume token"
        _require(kind != EVENT or version < 2, 6189501, message)
        return token
    _require(kind == EVENT, 6189504, "Invalid high water mark token")
    _require(type(identifier) is dict, 6189503, "Resume Token eventIdentifier is not an object")
    fragment = next(fields, MISSING) if version == 2 else MISSING
    if fragment is MISSING:
        return token._replace(identifier=identifier)
    message = "Resume token 'fragmentNum' must be a non-negative integer."
    _require(type(fragment) is int and fragment >= 0, 7182501, message)
    return token._replace(identifier=identifier, fragment=fragment)


def _parse_binary(time: int, fields: Iterator[Any]) -> Token:
    key = next(fields, None)
    _require(key is None or type(key) is dict, 6189503, "Resume Token documentKey is not an object")
    return Token(time, BINARY, EVENT, uuid=_checked_uuid(next(fields, None)), identifier=key)


def _checked_uuid(value: Any) -> Any:
    is_uuid = type(value) is Binary and value.subtype == 4 and len(value) == 16
    message = "uuid must be a 16-byte binary field with UUID (4) subtype"
    _require(value is None or is_uuid, codes.InvalidUUID, message)
    return value
