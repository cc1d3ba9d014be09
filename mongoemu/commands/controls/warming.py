"""Imports that nearly every test suite will need, made while its own process is busy."""

from importlib import import_module

from mongoemu.commands.table import find_command
from mongoemu.node.state import Node

_USUAL_MODULES = (
    "commands.controls.isolation",
    "execution.reads.projected",
    "query.stages.reshaping",
    "query.updates.modifications",
)


def import_usual_commands(_: Node | None = None) -> None:
    find_command("aggregate")  # the table looks through the more usual families first
    for name in _USUAL_MODULES:
        import_module(f"mongoemu.{name}")
