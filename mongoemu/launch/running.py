"""`mongoemu run -- COMMAND`: a server for as long as a command runs."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from types import FrameType

from mongoemu.launch.serving import open_own_service
from mongoemu.node.settings import Settings, announce

_PASSED_ON = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2),
)
_NOT_RUNNABLE, _NOT_FOUND, _SIGNALLED = 126, 127, 128  # exit statuses, as a shell gives them


def run_with_server(settings: Settings, command: list[str]) -> int:
    """Run the command beside a server, and return its exit status."""
    import trio

    from mongoemu.server.collector import collect_garbage

    service = open_own_service(settings)
    process: subprocess.Popen[bytes] | None = None
    failure = _NOT_FOUND

    def pass_on(number: int, _: FrameType | None) -> None:
        if process is not None and not _came_from_keyboard(number):
            process.send_signal(number)

    async def until_command_ends() -> None:
        nonlocal process, failure
        print(f"mongoemu is ready at {service.uri}", file=sys.stderr, flush=True)
        with trio.open_signal_receiver(signal.SIGCHLD) as endings:
            environment = os.environ | {"MONGODB_URI": settings.with_login(service.uri)}
            for number in _PASSED_ON:
                if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                    signal.signal(number, pass_on)
            try:
                process = subprocess.Popen(command, env=environment, close_fds=False)
            except OSError as error:
                announce(f"cannot run {command[0]}: {error.strerror}")
                failure = _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
                return
            async with trio.open_nursery() as nursery:
                nursery.start_soon(collect_garbage, service.node)
                while process.poll() is None:
                    await anext(endings)
                nursery.cancel_scope.cancel()

    service.run(until_command_ends)
    if process is None:
        return failure
    status = process.wait()  # the command may still run, after shutting the server down
    return status if status >= 0 else _SIGNALLED - status


def _came_from_keyboard(number: int) -> bool:
    """Whether the signal came from the terminal, so that the command has received it already."""
    if number in (signal.SIGINT, signal.SIGQUIT):
        with suppress(OSError), open("/dev/tty", "rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
