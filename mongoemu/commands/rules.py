"""A collection's options in compiled form, and the scope that its queries are compiled in."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mongoemu.commands.node import Client
from mongoemu.commands.operation import Operation
from mongoemu.query.context import Context
from mongoemu_storage.collection import Collection
from mongoemu_storage.errors import MongoError
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import Document

if TYPE_CHECKING:
    from mongoemu.query.collation import Collation
    from mongoemu.query.validation import Validator


def collation_of(spec: Document | None) -> Collation | None:
    if not spec:
        return None
    from mongoemu.query.collation import parse_collation

    return parse_collation(spec)


class Rules:
    __slots__ = ("collation", "names_read", "reads_clock", "validator")

    def __init__(self, operation: Operation, namespace: Namespace, options: Document) -> None:
        self.collation = collation_of(options.get("collation"))
        self.validator: Validator | None = None
        self.reads_clock = False
        self.names_read: list[Namespace] = []  # by a view, once somebody has asked
        if options.get("validator"):
            from mongoemu.query.validation import Validator

            context = Context(operation, namespace, self.collation)
            self.validator = Validator(options["validator"], context)
            self.reads_clock = "$$NOW" in context.features


def rules_of(operation: Operation, collection: Collection) -> Rules:
    rules: Rules | None = collection.rules
    if rules is None:
        # They outlive this operation, so they get one that is never killed or out of time.
        timeless = Operation(operation.node, Client(0, "validator"), {}, {})
        rules = collection.rules = Rules(timeless, collection.namespace, collection.options)
    if rules.reads_clock:
        return Rules(operation, collection.namespace, collection.options)
    return rules


def query_context(
    operation: Operation, namespace: Namespace, collation: Document | None = None
) -> Context:
    """With the given collation or else the collection's, and with the command's `let`."""
    if collation:
        context = Context(operation, namespace, collation_of(collation))
    elif (collection := operation.collection(namespace)) is None:
        context = Context(operation, namespace)
    else:
        context = Context(operation, namespace, rules_of(operation, collection).collation)
    if "let" in operation.arguments:
        from mongoemu.query.expressions import bind_let

        context = bind_let(operation.arguments["let"], context)
        if "$$USER_ROLES" in context.features:
            raise MongoError(51144, "Builtin variable '$$USER_ROLES' is not available")
    return context
