"""The keywords for values that a client has encrypted. The server sees only their header."""

from typing import Any

from mongoemu.query.fields import Fields, one_of
from mongoemu.query.schemas.rules import Rule, Schema, keyword, malformed, mistyped, parse_types
from mongoemu_storage.values.errors import MongoError, failed_to_parse
from mongoemu_storage.values.types import (
    BINARY_TYPES,
    TYPE_CODES,
    Document,
    binary_subtype,
    type_name,
)

_UUID, _ENCRYPTED = 4, 6  # subtypes
_CIPHERTEXTS = (b"\x01", b"\x02")  # the first byte, for each algorithm
_PLACE_OF_TYPE = 17  # after that byte and the key's UUID
_CIPHER = "AEAD_AES_256_CBC_HMAC_SHA_512"


def _key_id(value: Any, _: str) -> Any:
    if type(value) is str and not value.startswith("/"):
        raise MongoError(51065, "JSONPointer must start with a '/'")
    if type(value) not in (str, list):
        message = "Expected either string or array of UUID for EncryptSchemaKeyId"
        raise MongoError(51085, f"{message}, found {type_name(value)}")
    need = "Encryption schema 'keyId' array elements must have"
    for key in value if type(value) is list else ():
        if type(key) not in BINARY_TYPES:
            raise MongoError(51088, f"{need} type BinData, found {type_name(key)}")
        if binary_subtype(key) != _UUID:
            raise MongoError(51084, f"{need} BinData type UUID, found {binary_subtype(key)}")
    return value


def _type_codes(value: Any, _: str) -> set[int]:
    names = parse_types("bsonType", value).names if value != [] else ()
    return {TYPE_CODES[name] for name in names if name in TYPE_CODES}


_METADATA = {
    "algorithm": one_of(f"{_CIPHER}-Deterministic", f"{_CIPHER}-Random"),
    "keyId": _key_id,
}
_FIELDS = {
    "encryptMetadata": Fields(_METADATA),
    "encrypt": Fields(_METADATA | {"bsonType": _type_codes}),
}


def _options(name: str, operand: Any) -> Document:
    if type(operand) is not dict:
        raise mistyped(name, "an object ")
    return _FIELDS[name](operand, name)


@keyword("encryptMetadata")
def _encrypt_metadata(name: str, operand: Any, schema: Schema) -> None:
    if "encrypt" in schema.spec:
        message = "Cannot specify both $jsonSchema keywords 'encrypt' and 'encryptMetadata'"
        raise failed_to_parse(message)
    if not _options(name, operand):
        raise malformed(name, "cannot be an empty object ")


@keyword("encrypt")
def _encrypt(name: str, operand: Any, schema: Schema) -> Rule:
    types = _options(name, operand).get("bsonType")

    def check(value: Any) -> Document | None:
        if type(value) not in BINARY_TYPES or binary_subtype(value) != _ENCRYPTED:
            return {"operatorName": name, "reason": "value was not encrypted"}
        has_header = value[:1] in _CIPHERTEXTS and len(value) > _PLACE_OF_TYPE
        if types is not None and not (has_header and value[_PLACE_OF_TYPE] in types):
            return {"operatorName": name, "reason": "encrypted value has wrong type"}
        return None

    return Rule(check)
