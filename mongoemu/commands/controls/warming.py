"""Imports that nearly every test suite will need, made while its own process imports the driver."""

from mongoemu.commands.table import find_command
from mongoemu.node.state import Node


def import_usual_commands(node: Node) -> None:
    find_command("aggregate")  # the table looks through the more usual families first
