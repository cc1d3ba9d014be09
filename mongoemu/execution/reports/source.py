"""Gives a reporting stage the server, which the query language itself cannot reach."""

from mongoemu.node.operation import Operation
from mongoemu.query.context import Context


def operation_of(context: Context) -> Operation:
    assert isinstance(context.environment, Operation)
    return context.environment
