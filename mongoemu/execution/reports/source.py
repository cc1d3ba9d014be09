"""Gives a reporting stage the server, which the query language itself cannot reach."""

from typing import cast

from mongoemu.node.operation import Operation
from mongoemu.query.context import Context


def operation_of(context: Context) -> Operation:
    return cast(Operation, context.environment)
