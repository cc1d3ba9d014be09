"""Runs a script in QuickJS, which has no files, sockets or processes, and collects its commands."""

import json
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mongoemu.launch.seeding.steps import Step, load_error, read_text
from mongoemu.node.settings import announce
from mongoemu.query.javascript.sandbox import HEAP_BYTES
from mongoemu.query.javascript.transfer import unpack
from mongoemu_storage.log.clock import Clock

SCRIPT_SECONDS = 30
_PARTS = ("refusals.js", "dates.js", "types.js", "documents.js", "calls.js")
_SCRIPT_NAME = "script"  # in stack traces, where `refusals.js` looks for it
# mongosh lets `const db = db.getSiblingDB(...)` read the earlier `db`.
_DECLARES_DB = re.compile(r"^(?:const|let)(?=\s+db\s*=)", re.MULTILINE)


def script_steps(path: Path, db: str, environment: dict[str, str]) -> Iterator[Step]:
    outcome = _run(path, {"db": db, "environment": environment, "random": secrets.token_hex(8)})
    for text in outcome["printed"]:
        for line in text.splitlines():
            announce(f"{path.name}: {line}")
    if "failure" in outcome:
        line, problem = outcome["failure"]
        raise load_error(f"{path}, line {line}" if line else path, " ".join(problem.split()))
    for line, name, command in outcome["commands"]:
        yield Step(f"{path}, line {line}", name, unpack(command))


def _run(path: Path, given: dict[str, Any]) -> Any:
    try:
        import _quickjs
    except ImportError:
        raise load_error(path, 'scripts need an extra: pip install "mongoemu[js]"') from None
    engine = _quickjs.Context()
    parts = "\n".join(Path(__file__).with_name(name).read_text("utf-8") for name in _PARTS)
    shell = engine.eval(f"((given) => {{{parts}\nreturn report;}})({json.dumps(given)})")
    engine.set_memory_limit(HEAP_BYTES)
    engine.set_time_limit(SCRIPT_SECONDS)
    deadline = Clock.monotonic() + SCRIPT_SECONDS
    too_long = f"a script may run for {SCRIPT_SECONDS} s"
    try:
        source = _DECLARES_DB.sub("var", read_text(path))
        last_value = engine.eval_bytecode(engine.compile(source, _SCRIPT_NAME))
        if isinstance(last_value, _quickjs.Object):
            shell("ended", last_value)
        shell("waiting")
        while engine.execute_pending_job():
            if Clock.monotonic() > deadline:
                shell("failed", too_long)
                break
    except (_quickjs.JSException, ValueError) as error:
        engine.set_memory_limit(-1)
        problem = str(error).partition("\n")[0]
        shell("failed", too_long if problem == "InternalError: interrupted" else problem)
    engine.set_memory_limit(-1)
    return json.loads(shell("outcome"))
