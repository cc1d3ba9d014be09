"""The server as a process: it says when it is ready, and ends at a signal."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING

from mongoemu.launch import container
from mongoemu.node.limits import machine
from mongoemu.node.settings import FilePath, Settings, StartupError, require_unix

if TYPE_CHECKING:
    from mongoemu.server.service import Service


def open_own_service(settings: Settings) -> "Service":
    """Open a service in a process that does nothing else. The caller runs `collect_garbage`."""
    gc.disable()  # starting makes no garbage, and a pass over a loaded store is slow
    from mongoemu.launch.startup import open_service

    machine.allow_all_open_files()
    service = open_service(settings)
    container.publish_address(service.uri, settings)
    return service


def serve(settings: Settings, fork: bool, pidfilepath: FilePath | None) -> None:
    detach = None
    if fork:
        require_unix("--fork")
        from mongoemu.launch import daemon

        detach = daemon.fork()
    service = open_own_service(settings)
    log = service.node.server_log
    import trio

    from mongoemu.server.collector import collect_garbage

    def rotate_log() -> None:
        with suppress(OSError):  # the log stays where it was
            log.rotate()

    def on_ready() -> None:
        soon = trio.lowlevel.current_trio_token().run_sync_soon

        def on_signal(action: Callable[[], None], *_: object) -> None:
            with suppress(trio.RunFinishedError):
                soon(action)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, partial(on_signal, service.node.shutdown.set))
        if sys.platform != "win32":
            signal.signal(signal.SIGUSR1, partial(on_signal, rotate_log))
        _print_ready_line(service.uri)
        if settings.logpath is None:
            log.file = FileIO(1, "w", closefd=False)

    async def until_stopped() -> None:
        if detach is not None:
            detach()
        await collect_garbage(service.node)

    with ExitStack() as held:
        held.callback(container.withdraw_address)
        if pidfilepath is not None:
            _write_pid(pidfilepath)
        if settings.dbpath is not None:
            from mongoemu.launch.daemon import serving_folder

            held.enter_context(serving_folder(settings.dbpath))
        service.run(until_stopped, on_ready)


def _print_ready_line(uri: str) -> None:
    line = f"mongoemu is ready at {uri}"
    if Path(sys.argv[0]).stem == "mongod" and not container.is_in_image():
        import json

        # mongodb-runner stops reading the log at the first line that is not JSON.
        line = json.dumps({"s": "I", "c": "CONTROL", "ctx": "main", "msg": line})
    print(line, flush=True)


def _write_pid(path: FilePath) -> None:
    try:
        Path(path).write_text(f"{os.getpid()}\n")
    except OSError as error:
        raise StartupError(f"cannot write {path}: {error.strerror}") from None
