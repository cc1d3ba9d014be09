"""Init scripts in JavaScript. `shell.js` runs one in the sandbox, and gives its commands."""

from collections.abc import Iterator
from pathlib import Path

from mongoemu.launch.seeding.steps import Step, load_error, read_text
from mongoemu.node.settings import announce
from mongoemu.query.context import Context
from mongoemu.query.javascript.sandbox import Sandbox
from mongoemu_storage.values.errors import MongoError


def script_steps(path: Path, context: Context, variables: dict[str, str]) -> Iterator[Step]:
    shell = Path(__file__).with_name("shell.js").read_text("utf-8")
    try:
        outcome = Sandbox(context).call(shell, read_text(path), context.namespace.db, variables)
    except MongoError as error:
        raise load_error(path, error.message) from None
    for text in outcome["printed"]:
        announce(f"{path.name}: {text}")
    if "failure" in outcome:
        line, problem = outcome["failure"]
        raise load_error(f"{path}, line {line}", problem)
    for line, db, command in outcome["commands"]:
        yield Step(f"{path}, line {line}", db, command)
