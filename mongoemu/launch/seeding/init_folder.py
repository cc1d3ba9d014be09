"""The scripts of `--initdb`. They are the only part of a seed that runs on the host."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

import trio

from mongoemu.launch.seeding.script_clients import comes_from_session, script_listener
from mongoemu.launch.seeding.steps import load_error, script_environment
from mongoemu.node.settings import StartupError, require_unix
from mongoemu.server.service import Service

_HERE = Path(__file__).parent
_STANDARD_ERROR = 2


def runs_on_host(script: Path) -> bool:
    """Whether the script runs under bash or a real mongosh, and not in the built-in runner."""
    return script.suffix == ".sh" or shutil.which("mongosh") is not None


async def run_on_host(service: Service, scripts: list[Path]) -> None:
    """Run the scripts, and serve only their connections until they have ended."""
    require_unix("an init script for bash or mongosh")
    environment = script_environment(service.node.settings) | {
        "MONGOEMU_PYTHON": sys.executable,
        "MONGOSH_GLOBAL_CONFIG_FILE_FOR_TESTING": str(_HERE / "mongosh.conf"),
    }
    with (
        script_listener(scripts, service.listeners) as listener,
        NamedTemporaryFile() as progress,
        _stop_signals() as signals,
    ):
        port = listener.getsockname()[1]
        bash = await _start([progress.name, str(port), *map(str, scripts)], environment)
        admits = partial(comes_from_session, session=bash.pid)
        try:
            async with service.serving_scripts(listener, admits):
                await _wait(bash, signals)
        finally:
            if bash.returncode != 0:  # after a success, a script's background jobs live on
                _kill(bash)
        last = os.fsdecode(progress.read()) or scripts[0]
    if bash.returncode:
        raise load_error(last, f"it ended with status {bash.returncode}")
    if last != str(scripts[-1]):
        raise load_error(last, "its `exit` skips the scripts after it; use `return`")


async def _start(arguments: list[str], environment: dict[str, str]) -> trio.Process:
    try:
        return await trio.lowlevel.open_process(
            ["bash", _HERE / "run_scripts.sh", *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=_STANDARD_ERROR,  # standard output starts with the ready line
            start_new_session=True,
        )
    except OSError as error:
        raise StartupError(f"init scripts need bash: {error.strerror}") from None


def _stop_signals() -> AbstractContextManager[AsyncIterator[int] | None]:
    if threading.current_thread() is not threading.main_thread():
        return nullcontext()
    return trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM)


async def _wait(bash: trio.Process, signals: AsyncIterator[int] | None) -> None:
    """A signal that would stop the server ends the scripts, and so fails the seed."""

    async def kill_at_signal(signals: AsyncIterator[int]) -> None:
        await anext(signals)
        _kill(bash)

    async with trio.open_nursery() as nursery:
        if signals is not None:
            nursery.start_soon(kill_at_signal, signals)
        await bash.wait()
        nursery.cancel_scope.cancel()


def _kill(bash: trio.Process) -> None:
    with suppress(ProcessLookupError):
        os.killpg(bash.pid, signal.SIGKILL)
