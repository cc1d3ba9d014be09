"""The child process's main program. `process.py` is the parent's side."""

import _thread
import faulthandler
import gc
import json
import os
import pickle
import sys
from collections.abc import Callable

from mongoemu.node.limits import machine
from mongoemu.node.settings import StartupError
from mongoemu.testing.hosts.messages import READY, SPARE


def main() -> None:
    gc.disable()  # starting makes no garbage, and a pass over a loaded store is slow
    faulthandler.enable()
    from mongoemu.launch.startup import open_service
    from mongoemu.testing.hosts.listening import CallListener

    if SPARE in sys.argv:
        from mongoemu.commands.controls.warming import import_usual_commands

        import_usual_commands()
    try:
        settings, folder, secret = pickle.load(sys.stdin.buffer)
    except EOFError:
        return
    lifeline = _Lifeline()
    os.chdir(folder)
    machine.allow_all_open_files()
    try:
        service = open_service(settings)
        calls = CallListener(service, secret)

        async def serve() -> None:
            lifeline.stop = calls.stopper()
            _report([service.uri, service.port, calls.port])
            if not settings.verbose:
                os.dup2(2, 1)  # nobody reads the pipe any more
            await calls.serve()

        service.run(serve)
    except StartupError as error:
        _report(str(error))
    os._exit(0)  # freeing every document first would only keep the parent waiting


def _report(outcome: object) -> None:
    print(READY.decode() + json.dumps(outcome), flush=True)


class _Lifeline:
    """Ends this process when the parent says so or dies, even in the middle of a long command."""

    def __init__(self) -> None:
        self.stop: Callable[[], None] = lambda: os._exit(0)
        # On Windows, a read that waits on standard input itself can block the loading of DLLs.
        descriptor = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        # `threading` would count it, and the server would then expect clients in this process.
        _thread.start_new_thread(self._watch, (descriptor,))

    def _watch(self, descriptor: int) -> None:
        try:
            while os.read(descriptor, 1):
                self.stop()
        finally:
            os._exit(0)
