"""Runs the seed's commands through the dispatcher, as a client's would be."""

from collections.abc import Iterator
from pathlib import Path

from mongoemu.commands.dispatch import execute
from mongoemu.launch.seeding.folders import Walk
from mongoemu.launch.seeding.steps import Step, load_error
from mongoemu.node.operation import Operation
from mongoemu.node.settings import announce
from mongoemu.node.state import Client, Node
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError


async def seed(node: Node) -> None:
    """Only an empty store is filled. On a `StartupError`, the caller discards the node."""
    if node.catalog.databases.keys() - {"local"}:
        announce("--dbpath has data already, so nothing is loaded and no user is made")
        return
    client = Client(0, "127.0.0.1:0")
    for step in _steps(Operation(node, client, {}, {})):
        await _run(node, client, step)


def _steps(environment: Operation) -> Iterator[Step]:
    settings = environment.node.settings
    if settings.root_username is not None:
        root = {"createUser": settings.root_username, "pwd": settings.root_password}
        yield Step("the root user", "admin", {**root, "roles": ["root"]})
    for path in settings.load_paths:
        yield from Walk(environment, settings.load_database).steps(Path(path))


async def _run(node: Node, client: Client, step: Step) -> None:
    sequences = {"documents": [raw for _, raw in step.documents]} if step.documents else {}
    body = {**step.command, "apiVersion": "1", "$db": step.db}
    reply = codec.decode(b"".join(await execute(Operation(node, client, body, sequences))))
    if not reply["ok"]:
        raise load_error(_undecodable(step) or step.place, reply["errmsg"])
    for error in reply.get("writeErrors", ()):
        place = step.documents[error["index"]][0] if step.documents else step.place
        raise load_error(place, error["errmsg"])


def _undecodable(step: Step) -> str | None:
    for place, raw in step.documents:
        try:
            codec.decode(raw)
        except MongoError:
            return place
    return None
