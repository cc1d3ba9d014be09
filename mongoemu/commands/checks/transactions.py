"""Runs a command that has a `txnNumber`: in its transaction, or as a retryable write."""

from mongoemu.commands.checks.concerns import check_level_of_transaction
from mongoemu.commands.checks.stable_api import check_same_api
from mongoemu.node.command import Command, Reply
from mongoemu.node.locks.namespaces import has_written
from mongoemu.node.operation import Handler, Operation
from mongoemu.node.topology import ROUTER
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec import encode_fields
from mongoemu_storage.values.errors import MongoError, invalid_options
from mongoemu_storage.values.types import Document, cluster_time

_ENDINGS = {"commitTransaction": "a commit", "abortTransaction": "an abort"}
_WITHOUT_SESSION = ("hello", "isMaster", "ping", "buildInfo", "connectionStatus", "listCommands")
# mongod raises these before it joins the transaction, so they do not abort it.
_PARSING_ERRORS = {
    "aggregate": (16990, 40323, 40324),
    **dict.fromkeys(("insert", "update", "delete", "bulkWrite"), (codes.InvalidLength,)),
}


def check_transaction_arguments(command: Command, arguments: Document) -> None:
    if command.name in _WITHOUT_SESSION and "txnNumber" in arguments:
        if "autocommit" in arguments:
            raise _not_in_transaction("This command is not supported in transactions")
        raise MongoError(50889, "It is illegal to provide a txnNumber for this command")
    if problem := _contradiction(arguments):
        raise invalid_options(problem)
    if "autocommit" not in arguments:
        if not command.retryable:
            raise MongoError(
                codes.NotARetryableWriteCommand,
                "txnNumber may only be provided for multi-document transactions and retryable "
                "write commands. autocommit:false was not provided, and "
                f"{command.name} is not a retryable write command.",
            )
    elif not command.in_transaction:
        raise _not_in_transaction(_why_not(command))
    elif "startTransaction" in arguments and command.name in _ENDINGS:
        raise _not_in_transaction(f"Cannot start a transaction with {_ENDINGS[command.name]}")


def _contradiction(arguments: Document) -> str | None:
    if "txnNumber" in arguments:
        if "lsid" not in arguments:
            return "Transaction number requires a session ID to also be specified"
        if arguments["txnNumber"] < 0:
            return "Transaction number cannot be negative"
    elif "autocommit" in arguments:
        return "'autocommit' field requires a transaction number to also be specified"
    if arguments.get("autocommit"):
        return "Specifying autocommit=true is not allowed."
    if "startTransaction" in arguments:
        if "autocommit" not in arguments:
            return "'startTransaction' field requires 'autocommit' field to also be specified"
        if not arguments["startTransaction"]:
            return "Specifying startTransaction=false is not allowed."
    return None


def _not_in_transaction(message: str) -> MongoError:
    return MongoError(codes.OperationNotSupportedInTransaction, message)


def _why_not(command: Command) -> str:
    if command.name == "count":
        return (
            "Cannot run 'count' in a multi-document transaction. Please see "
            "http://dochub.mongodb.org/core/transaction-count for a recommended alternative."
        )
    return f"Cannot run '{command.name}' in a multi-document transaction."


def check_namespace_in_transaction(namespace: Namespace) -> None:
    if namespace.db == "local":
        raise _not_in_transaction(
            "Cannot run command against the 'local' database in a transaction."
        )
    if namespace.db == "config":
        raise _not_in_transaction(
            "Cannot run command against the config database in a transaction."
        )
    if namespace.name in ("system.views", "system.profile"):
        raise _not_in_transaction(
            f"Cannot run command against the '{namespace}' collection in a transaction."
        )


def abort_after_bad_request(operation: Operation) -> None:
    """7.0 parses a `find` only after joining the transaction, so a malformed one aborts it."""
    body = operation.body
    is_parsed_late = operation.command.name == "find" and operation.profile.bad_find_aborts
    if is_parsed_late and "autocommit" in body and not operation.arguments:
        for session in operation.node.sessions.by_key.values():
            is_own = session.identity == operation.client.identity and session.holder is None
            named = {"id": session.lsid["id"]}, session.record.number
            if is_own and (body.get("lsid"), body.get("txnNumber")) == named:
                session.abort()


async def run_in_session(operation: Operation, run: Handler) -> Reply:
    session = operation.session
    assert session is not None
    if session.holder is not None:
        await session.wait_until_free(operation)
    session.holder = operation
    try:
        number = int(operation.arguments["txnNumber"])
        if "autocommit" not in operation.arguments:
            operation.retry = session.begin_retryable_write(number)
            return await run(operation)
        _join_transaction(operation, number)
        had_written = has_written(operation.transaction)
        try:
            reply = await run(operation)
        except BaseException as error:
            if "startTransaction" in operation.arguments or not _is_of_parsing(operation, error):
                session.abort()
            raise
        operation.node.locks.keep_for_transaction(operation)
        if operation.node.topology.kind == ROUTER:
            _add_recovery_token(operation, had_written or has_written(operation.transaction))
        return reply
    finally:
        session.release()


def _add_recovery_token(operation: Operation, written: bool) -> None:
    """Add a router's `recoveryToken`, which names a shard once the transaction has written."""
    token = {"recoveryShardId": operation.node.topology.set_name} if written else {}
    operation.response.ok += encode_fields({"recoveryToken": token})


def _is_of_parsing(operation: Operation, error: BaseException) -> bool:
    parsing = _PARSING_ERRORS.get(operation.command.name, ())
    return isinstance(error, MongoError) and error.code in parsing


def _join_transaction(operation: Operation, number: int) -> None:
    session, arguments, name = operation.session, operation.arguments, operation.command.name
    assert session is not None
    if "startTransaction" in arguments:
        time = arguments.get("readConcern", {}).get("atClusterTime")
        session.start_transaction(number, None if time is None else cluster_time(time))
        session.first_arguments = {
            name: arguments[name] for name in arguments if name.startswith(("api", "readConcern"))
        }
    else:
        session.continue_transaction(number, committing=name == "commitTransaction")
        check_same_api(
            arguments,
            session.first_arguments,
            name,
            "the transaction's first command",
        )
    if name not in _ENDINGS:
        check_level_of_transaction(name, session.first_arguments)
    operation.snapshot = operation.transaction = session.transaction
