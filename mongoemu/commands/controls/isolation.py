"""Undoing what a test or a fixture has done."""

from mongoemu.commands.controls.reports import keep_latest
from mongoemu.node.monitoring.instruments import clear_instruments
from mongoemu.node.state import Node


def _versions(node: Node) -> dict[object, object]:
    return {}


def _version(node: Node) -> object:
    return node.log.time, node.clock.offset, dict(node.parameters)


def save(node: Node, name: object) -> None:
    node.rewinder.snapshot(name)
    node.part(_versions)[name] = _version(node)


def has_changed(node: Node, name: object) -> bool:
    return node.part(_versions)[name] != _version(node)


def discard(node: Node, name: object) -> None:
    node.rewinder.discard(name)
    del node.part(_versions)[name]


def roll_back(node: Node, name: object) -> None:
    node.rewinder.restore(name)
    discard(node, name)
    clear_instruments(node)
    keep_latest(node)
