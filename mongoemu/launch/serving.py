"""The server as a process: it says when it is ready, and ends at a signal."""

import gc
import signal
from contextlib import ExitStack, suppress
from io import FileIO
from typing import TYPE_CHECKING

from mongoemu.launch import container, daemon
from mongoemu.node.limits import machine
from mongoemu.node.settings import FilePath, Settings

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
    detach = daemon.fork() if fork else None
    service = open_own_service(settings)
    log = service.node.server_log
    import trio

    from mongoemu.server.collector import collect_garbage

    def rotate_log() -> None:
        with suppress(OSError):  # the log stays where it was
            log.rotate()

    def on_ready() -> None:
        soon = trio.lowlevel.current_trio_token().run_sync_soon

        def on_signal(number: int, _: object) -> None:
            with suppress(trio.RunFinishedError):
                soon(rotate_log if number == signal.SIGUSR1 else service.node.shutdown.set)

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
            signal.signal(number, on_signal)
        print(f"mongoemu is ready at {service.uri}", flush=True)
        if settings.logpath is None:
            log.file = FileIO(1, "w", closefd=False)

    async def until_stopped() -> None:
        if detach is not None:
            detach()
        await collect_garbage(service.node)

    with ExitStack() as held:
        if pidfilepath is not None:
            daemon.write_pid(pidfilepath)
        if settings.dbpath is not None:
            held.enter_context(daemon.serving_folder(settings.dbpath))
        service.run(until_stopped, on_ready)
