"""`--fork` and `--shutdown`. This module can be imported only on Unix."""

import fcntl
import os
import signal
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mongoemu.node.settings import FilePath, StartupError

_LOCK_FILE = "mongoemu.lock"
_WRITE_LOCK = {"type": fcntl.F_WRLCK, "whence": os.SEEK_SET, "start": 0, "len": 0, "pid": 0}
# C's `struct flock`
_LAYOUT, _FIELDS = (
    ("hhqqi4x", ("type", "whence", "start", "len", "pid"))
    if sys.platform == "linux"
    else ("qqihh", ("start", "len", "pid", "type", "whence"))
)


def fork() -> Callable[[], None]:
    """Fork for `--fork`. Returns, in the child only, a function that lets the parent exit.

    Until it is called the child keeps the parent's output, so that the user sees why a start fails.
    """
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        if not os.read(reading, 1):
            sys.exit(max(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 1))
        report = f"forked process: {child}\nchild process started successfully, parent exiting\n"
        with suppress(OSError):  # a script may have read the ready line and closed the pipe
            os.write(1, report.encode())
        sys.exit(0)
    os.close(reading)
    os.setsid()

    def detach() -> None:
        with open(os.devnull, "r+b") as nowhere:
            for descriptor in (0, 1, 2):
                os.dup2(nowhere.fileno(), descriptor)
        os.write(writing, b"1")
        os.close(writing)

    return detach


@contextmanager
def serving_folder(dbpath: FilePath) -> Iterator[None]:
    """Holds the lock by which `shut_down` finds this process."""
    path = Path(dbpath, _LOCK_FILE).absolute()
    with path.open("wb") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def shut_down(dbpath: FilePath | None) -> None:
    """`--shutdown`: signal the holder of the folder's lock. A stored pid could be stale."""
    if dbpath is None:
        raise StartupError("--shutdown needs the --dbpath of the server to stop")
    try:
        with Path(dbpath, _LOCK_FILE).open("rb") as file:
            asked = struct.pack(_LAYOUT, *map(_WRITE_LOCK.get, _FIELDS))
            answer = fcntl.fcntl(file, fcntl.F_GETLK, asked)
            held = dict(zip(_FIELDS, struct.unpack(_LAYOUT, answer)))
            if held["type"] == fcntl.F_UNLCK:
                raise FileNotFoundError
            if held["pid"] <= 0:
                raise StartupError(f"the server of {dbpath} runs in another container or machine")
            print(f"Killing process with pid: {held['pid']}", flush=True)
            os.kill(held["pid"], signal.SIGTERM)
            fcntl.lockf(file, fcntl.LOCK_SH)  # waits until it has exited
    except FileNotFoundError:
        raise StartupError(f"no server is running with --dbpath {dbpath}") from None
    except OSError as error:
        raise StartupError(f"cannot stop the server of {dbpath}: {error.strerror}") from None
