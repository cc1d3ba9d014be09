"""Checks a command before it runs. What cannot change within a template is checked only once."""

from functools import lru_cache

from mongoemu.commands.checks import concerns, transactions
from mongoemu.commands.checks.stable_api import check_api
from mongoemu.execution import names
from mongoemu.execution.kinds.choice import kind_of
from mongoemu.node.operation import Operation
from mongoemu.query.fields import anything
from mongoemu_storage.values import codes
from mongoemu_storage.values.codec.templates import Template
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_known_namespace = lru_cache(256)(names.collection_namespace)
_API_ARGUMENTS = frozenset({"apiVersion", "apiStrict", "apiDeprecationErrors"})
_TRANSACTION_ARGUMENTS = frozenset({"txnNumber", "autocommit", "startTransaction"})
_UNUSUAL_ARGUMENTS = _API_ARGUMENTS | {"autocommit", "readConcern", "rawData"}


class Checked:
    """What one command that has passed its checks shows for all that fit its template."""

    __slots__ = ("arguments", "command", "is_usual", "varying")

    def __init__(self, operation: Operation, template: Template) -> None:
        self.command = command = operation.command
        kinds = command.fields.in_version(operation.profile.version).kinds
        varying = template.varying | operation.sequences.keys()
        arguments = operation.arguments
        self.arguments: Document = arguments | dict.fromkeys(varying)
        self.varying = [
            (name, kinds.get(name, anything), f"{command.path}.{name}")
            for name in operation.body
            if name in varying
        ]
        # Whether only the server's state or a negative `txnNumber` can fail `_check_options`.
        concern = arguments.get("writeConcern", {})
        self.is_usual = (
            not command.admin_only
            and _UNUSUAL_ARGUMENTS.isdisjoint(arguments)
            and "writeConcern" not in varying
            and type(concern) is dict
            and concern.get("w", 1) in (1, "majority")
            and operation.response.write_concern_error is None
        )


def check_request(operation: Operation) -> Document | None:
    """Set the operation's namespace and arguments. Returns its read concern, if it has one."""
    node, command, body = operation.node, operation.command, operation.body
    if command.on_collection:
        name = next(iter(body.values()))
        check = _known_namespace if type(name) is str else names.collection_namespace
        operation.namespace = check(operation.db, name, command.name)
    else:
        names.check_database(operation.db)
    template = operation.template
    if template is None or template.checked is None:
        operation.arguments = command.arguments(body, node.profile.version)
        read_concern = _check_options(operation)
        if template is not None:
            template.checked = Checked(operation, template)
        return read_concern
    checked: Checked = template.checked
    arguments = checked.arguments.copy()
    for name, kind, path in checked.varying:
        arguments[name] = kind(body[name], path)
    operation.arguments = arguments
    may_refuse = node.guard or node.parameters["requireApiVersion"] or not node.topology.writable
    if may_refuse or not checked.is_usual or arguments.get("txnNumber", 0) < 0:
        return _check_options(operation)
    return None


def _check_options(operation: Operation) -> Document | None:
    node, command, arguments = operation.node, operation.command, operation.arguments
    if command.admin_only and operation.db != "admin":
        if "txnNumber" in arguments:
            transactions.check_transaction_arguments(command, arguments)
        message = f"{command.name} may only be run against the admin database."
        raise MongoError(codes.Unauthorized, message)
    if node.guard is not None:
        node.guard.authorize(operation)
    if node.parameters["requireApiVersion"] or not _API_ARGUMENTS.isdisjoint(arguments):
        check_api(operation)
    if numbered := not _TRANSACTION_ARGUMENTS.isdisjoint(arguments):
        transactions.check_transaction_arguments(command, arguments)
        if command.on_collection and "autocommit" in arguments:
            transactions.check_namespace_in_transaction(operation.namespace)
    if not node.topology.writable and (command.writes or numbered):
        raise MongoError(codes.NotWritablePrimary, "not primary")
    if "writeConcern" in arguments:
        concerns.check_write_concern(operation)
    read_concern = concerns.check_read_concern(operation) if "readConcern" in arguments else None
    if arguments.get("rawData"):
        for collection in node.catalog.collections_of(operation.db):
            kind_of(collection).check_raw_data()
    return read_concern
