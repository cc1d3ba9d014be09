"""Logging in and out, and who a connection is logged in as."""

from base64 import b64decode
from contextlib import suppress
from typing import Any

from mongoemu.commands.table import command
from mongoemu.node.operation import Operation
from mongoemu.node.parameters import MECHANISMS
from mongoemu.node.users.directory import Name, role_documents
from mongoemu.node.users.restrictions import admits, restrictions_of
from mongoemu.query.fields import OBJECT, STRING, Fields, flag, of_type, whole
from mongoemu_storage.catalog import new_uuid
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse, unsupported
from mongoemu_storage.values.types import Document

_X509 = "MONGODB-X509"
_TEXT_OR_BINARY = of_type("binData", "string")


def _payload(value: Any, path: str) -> bytes:
    try:
        return b64decode(value) if type(_TEXT_OR_BINARY(value, path)) is str else bytes(value)
    except ValueError:
        raise failed_to_parse("Invalid base64") from None


_START = {"mechanism": STRING, "payload": _payload, "options": OBJECT, "autoAuthorize": flag}
_START_REQUIRED = ("mechanism", "payload")
_SPECULATION = Fields({**_START, "db": STRING}, (*_START_REQUIRED, "db"), allow_unknown=True)


def offered_mechanisms(operation: Operation) -> list[str]:
    offered: list[str] = operation.node.parameters["authenticationMechanisms"]
    return offered


def mechanisms_of(user: Document) -> list[str]:
    credentials = user.get("credentials")
    return [name for name in MECHANISMS if type(credentials) is dict and name in credentials]


def hello_fields(operation: Operation) -> Document:
    """What `hello` adds for a client that is about to log in."""
    options, reply = operation.arguments, dict[str, Any]()
    if (asked := options.get("saslSupportedMechs")) is not None:
        db, dot, name = STRING(asked, "hello.saslSupportedMechs").partition(".")
        if not dot:
            raise bad_value("UserName must contain a '.' separated database.user pair")
        if user := operation.node.directory.document("user", Name(name, db)):
            offered = offered_mechanisms(operation)
            reply["saslSupportedMechs"] = [name for name in mechanisms_of(user) if name in offered]
    if "speculativeAuthenticate" in options:
        with suppress(MongoError):  # the client then starts again, and hears why
            start = _SPECULATION(options["speculativeAuthenticate"], "saslStart")
            reply["speculativeAuthenticate"] = _start(operation, start["db"], start)
    return reply


def _failure() -> MongoError:
    return MongoError(codes.AuthenticationFailed, "Authentication failed.")


def _unavailable(mechanism: str) -> MongoError:
    if mechanism == _X509:
        return unsupported(f"the mechanism {_X509}")
    message = f"Received authentication for mechanism {mechanism} which is not enabled"
    return MongoError(codes.MechanismUnavailable, message)


def _step(payload: bytes | None, done: bool) -> Document:
    if payload is None:
        raise _failure()
    return {"conversationId": 1, "done": done, "payload": payload}


def _start(operation: Operation, db: str, options: Document) -> Document:
    from mongoemu.node.users.scram import Conversation

    operation.client.conversation = None
    if options["mechanism"] not in offered_mechanisms(operation):
        raise _unavailable(options["mechanism"])
    conversation = Conversation(operation.node.directory, db, options["mechanism"])
    reply = _step(conversation.challenge(options["payload"]), done=False)
    conversation.skips_empty = options.get("options", {}).get("skipEmptyExchange") is True
    operation.client.conversation = conversation
    return reply


def _log_in(operation: Operation, user: Name) -> None:
    client, directory = operation.client, operation.node.directory
    account = directory.account(user)
    if account is None or (
        operation.node.account_of(operation.client) is not None and client.user != user
    ):
        raise _failure()
    own = restrictions_of(directory.document("user", user) or {})
    for restrictions in filter(None, [own, *directory.restrictions(account.roles)]):
        if not admits(restrictions, client.host, client.server_host):
            raise _failure()
    client.user, client.user_id = user, account.user_id
    if operation.node.settings.auth:
        client.identity = str(user).encode()


@command("saslStart", _START, required=_START_REQUIRED, stable=True)
async def sasl_start(operation: Operation) -> Document:
    return _start(operation, operation.db, operation.arguments)


@command(
    "saslContinue",
    {"conversationId": whole, "payload": _payload, "mechanism": STRING},
    required=["conversationId", "payload"],
    stable=True,
)
async def sasl_continue(operation: Operation) -> Document:
    client = operation.client
    conversation, client.conversation = client.conversation, None
    if conversation is None:
        raise MongoError(codes.ProtocolError, "No SASL session state found")
    if operation.arguments["conversationId"] != 1:
        raise MongoError(codes.ProtocolError, "sasl: Mismatched conversation id")
    if conversation.verified:
        reply = _step(b"", done=True)
    else:
        reply = _step(conversation.verify(operation.arguments["payload"]), conversation.skips_empty)
        conversation.verified = True
    if reply["done"]:
        _log_in(operation, conversation.user)
    else:
        client.conversation = conversation
    return reply


@command("authenticate", {"mechanism": STRING, "user": STRING}, required=["mechanism"], stable=True)
async def authenticate(operation: Operation) -> Document:
    raise _unavailable(operation.arguments["mechanism"])


@command("logout", {})
async def logout(operation: Operation) -> Document:
    user = operation.client.user
    if user is not None and user.db == operation.db:
        operation.client.log_out()
    return {}


@command("connectionStatus", {"showPrivileges": flag})
async def connection_status(operation: Operation) -> Document:
    account, user = operation.node.account_of(operation.client), operation.client.user
    info: Document = {
        "authenticatedUsers": [user.document("user")] if user else [],
        "authenticatedUserRoles": role_documents(sorted(account.roles)) if account else [],
    }
    if operation.arguments.get("showPrivileges"):
        info["authenticatedUserPrivileges"] = account.privileges.documents() if account else []
    if not operation.profile.connections_have_uuids:
        return {"authInfo": info}
    operation.client.uuid = operation.client.uuid or new_uuid()
    return {"authInfo": info, "uuid": operation.client.uuid}
