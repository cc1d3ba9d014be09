"""SCRAM as MongoDB uses it: the credentials that it stores, and one client's login."""

import re
from base64 import b64decode, b64encode
from hashlib import md5
from os import urandom
from typing import Any

from scramp import ScramException, ScramMechanism

from mongoemu.node.users.directory import Directory, Name
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document

# Each mechanism's number of iterations, and its bytes of salt.
_STRENGTHS = {"SCRAM-SHA-1": (10_000, 16), "SCRAM-SHA-256": (15_000, 28)}
_KEYS = ("salt", "storedKey", "serverKey")
_FIRST_MESSAGE = re.compile(r"([^,]*,[^,]*,)(n=((?:[^,=]|=2C|=3D)+)(,.*))", re.DOTALL)


def make_credential(mechanism: str, user: str, password: str, digest: bool) -> Document:
    if mechanism == "SCRAM-SHA-1":
        if digest:
            text = f"{user}:mongo:{password}".encode(errors="surrogateescape")
            password = md5(text, usedforsecurity=False).hexdigest()
    elif not digest:
        raise bad_value("Use of SCRAM-SHA-256 requires undigested passwords")
    elif not password:
        message = "Error preflighting UTF-8 conversion: U_STRING_NOT_TERMINATED_WARNING"
        raise MongoError(50687, message)
    iterations, salt_bytes = _STRENGTHS[mechanism]
    try:
        *keys, _ = ScramMechanism(mechanism).make_auth_info(
            password, iterations, urandom(salt_bytes)
        )
    except ScramException:
        message = "Error preflighting normalization: U_STRINGPREP_PROHIBITED_ERROR"
        raise MongoError(50692, message) from None
    encoded = {name: b64encode(key).decode() for name, key in zip(_KEYS, keys)}
    return {"iterationCount": iterations, **encoded}


class Conversation:
    """The server's side of a SCRAM login. It is quick, as only the client hashes the password."""

    user: Name
    skips_empty = False  # the client needs no last, empty step
    verified = False

    def __init__(self, directory: Directory, db: str, mechanism: str) -> None:
        self._directory = directory
        self._db = db
        self._mechanism = mechanism
        self._server = ScramMechanism(mechanism).make_server(self._look_up)
        self._document: Any = None

    def challenge(self, payload: bytes) -> bytes | None:
        """The answer to the client's first message. None is a failure."""
        try:
            if not (parts := _FIRST_MESSAGE.fullmatch(payload.decode())):
                return None
            header, bare, name, rest = parts.groups()
            self.user = Name(name.replace("=2C", ",").replace("=3D", "="), self._db)
            # scramp would put the name through SASLprep, and MongoDB does not.
            self._server.set_client_first(f"{header}n=user{rest}")
            self._server.client_first_bare = bare
            return str(self._server.get_server_first()).encode()
        except (ScramException, UnicodeError):
            return None

    def verify(self, payload: bytes) -> bytes | None:
        """The answer to the client's proof. It fails if the user has changed meanwhile."""
        if self._directory.document("user", self.user) is not self._document:
            return None
        try:
            self._server.set_client_final(payload.decode())
            return str(self._server.get_server_final()).encode()
        except (ScramException, ValueError):
            return None

    def _look_up(self, _: str) -> tuple[Any, ...]:
        """The user's stored credential. scramp treats any exception here as a failed login."""
        self._document = self._directory.document("user", self.user)
        credential = self._document["credentials"][self._mechanism]
        return *(b64decode(credential[key]) for key in _KEYS), int(credential["iterationCount"])
