"""Runs a control in the server's own loop, for both kinds of host."""

from collections.abc import Awaitable
from functools import cache
from importlib import import_module
from typing import Any

from mongoemu.commands.controls.unacknowledged import finish_writes
from mongoemu.server.service import Service
from mongoemu.testing.hosts import Control
from mongoemu_storage.values.errors import MongoError


@cache
def _named(name: str) -> Any:
    module, _, function = name.rpartition(".")
    return getattr(import_module(f"mongoemu.commands.controls.{module}"), function)


def _is_bookkeeping(control: Control) -> bool:
    modules = ("isolation.", "watching.reports.", "faults.questions.")
    return isinstance(control, str) and control.startswith(modules)


async def run_control(service: Service, control: Control, arguments: tuple[object, ...]) -> Any:
    try:
        await finish_writes(service.node)
        if service.node.before_control is not None and not _is_bookkeeping(control):
            service.node.before_control()
        function = _named(control) if isinstance(control, str) else control
        result = function(service.node, *arguments)
        if isinstance(result, Awaitable):
            result = await result
        if service.wait_for_disk is not None:
            await service.wait_for_disk()
    except MongoError as error:
        raise ValueError(error.message) from None
    return result
