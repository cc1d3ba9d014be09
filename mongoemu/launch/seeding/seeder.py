"""Runs the seed's commands through the dispatcher, as a client's would be."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from mongoemu.commands.dispatch import execute
from mongoemu.launch.seeding.folders import Walk
from mongoemu.launch.seeding.steps import Step, load_error
from mongoemu.node.client import Client
from mongoemu.node.operation import Operation
from mongoemu.node.settings import FilePath, Settings, announce
from mongoemu.node.state import Node
from mongoemu.server.service import Service
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError


async def seed(service: Service) -> None:
    """Fill an empty store. After a `StartupError`, the caller discards the server."""
    node, settings = service.node, service.node.settings
    if node.catalog.databases.keys() - {"local"}:
        announce("--dbpath has data already, so nothing is loaded and no user is made")
        return
    client = Client(0, "127.0.0.1:0")
    walk = Walk(settings)

    async def load(paths: Sequence[FilePath]) -> None:
        for path in paths:
            for step in walk.steps(Path(path)):
                await _run(node, client, step)

    for step in _user_steps(settings):
        await _run(node, client, step)
    if scripts := settings.init_scripts:
        from mongoemu.launch.seeding.init_folder import run_on_host, runs_on_host

        for path in sorted({*scripts[0].parent.glob("[!.]*")} - {*scripts}):
            announce(f"leaving {path} to the scripts")
        for on_host, group in groupby(scripts, runs_on_host):
            run = partial(run_on_host, service) if on_host else load
            await run(list(group))
    elif settings.initdb:
        await load([settings.initdb])
    await load(settings.load_paths)


def _user_steps(settings: Settings) -> Iterator[Step]:
    if settings.root_username is not None:
        root = {"createUser": settings.root_username, "pwd": settings.root_password}
        yield Step("the root user", "admin", {**root, "roles": ["root"]})
    for name, password, db in settings.users:
        user = {"createUser": name, "pwd": password, "roles": ["readWrite"]}
        yield Step(f"the user {name}", db, user)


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
