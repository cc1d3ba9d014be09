"""A collection's options in compiled form, and the scope that its queries are compiled in."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mongoemu.node.client import Client
from mongoemu.node.operation import Operation
from mongoemu.query.context import Context
from mongoemu_storage.collection import Collection
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.query.collation import Collation
    from mongoemu.query.validation import Validator


def collation_of(spec: Document | None) -> Collation | None:
    if not spec:
        return None
    from mongoemu.query.collation import parse_collation

    return parse_collation(spec)


class Rules:
    __slots__ = ("collation", "names_read", "validator")

    def __init__(self, options: Document) -> None:
        self.collation = collation_of(options.get("collation"))
        self.validator: Validator | None = None  # compiled by the first write that needs it
        self.names_read: list[Namespace] = []  # for a view, the namespaces that it reads; cached


def rules_of(collection: Collection) -> Rules:
    if not isinstance(collection.rules, Rules):
        collection.rules = Rules(collection.options)
    return collection.rules


def compile_validator(operation: Operation, namespace: Namespace, options: Document) -> Validator:
    from mongoemu.query.validation import Validator

    context = Context(operation, namespace, collation_of(options.get("collation")))
    return Validator(options["validator"], context)


def check_rules(operation: Operation, options: Document) -> None:
    """Check the collation and validator of a collection that is being created or modified."""
    collation_of(options.get("collation"))
    if not options.get("validator"):
        return
    name = compile_validator(operation, operation.namespace, options).found.unrepeatable
    if code := {"$rand": 3040500, "$currentDate": 9428200, "$createUUID": 10081900}.get(name):
        raise MongoError(code, f"{name} not allowed inside collection validators")


def validator_of(operation: Operation, collection: Collection) -> Validator | None:
    options, rules = collection.options, rules_of(collection)
    if rules.validator is None and options.get("validator"):
        # It outlives this operation, so it gets one that is never killed or out of time.
        timeless = Operation(operation.node, Client(0, "validator"), {}, {})
        try:
            logs = options.get("validationAction") == "errorAndLog"
            if logs and not operation.profile.error_and_log:
                raise bad_value("validationAction errorAndLog came with 8.1")
            rules.validator = compile_validator(timeless, collection.namespace, options)
        except MongoError as error:
            what = f"validator of {collection.namespace}"
            raise error.within(operation.profile.cannot_use(what)) from None
    if rules.validator is not None and "NOW" in rules.validator.found.system_variables:
        return compile_validator(operation, collection.namespace, options)
    return rules.validator


def query_context(
    operation: Operation, namespace: Namespace, collation: Document | None = None
) -> Context:
    """A query's scope, with the command's `let` and its collation, or else the collection's."""
    if collation:
        context = Context(operation, namespace, collation_of(collation))
    elif (collection := operation.collection(namespace)) is None:
        context = Context(operation, namespace)
    else:
        context = Context(operation, namespace, rules_of(collection).collation)
    if "let" in operation.arguments:
        from mongoemu.query.expressions import bind_let

        context = bind_let(operation.arguments["let"], context)
        if "USER_ROLES" in context.found.system_variables:
            raise MongoError(51144, "Builtin variable '$$USER_ROLES' is not available")
    return context
