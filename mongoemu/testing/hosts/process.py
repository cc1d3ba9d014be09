"""A server in a child process, as its parent sees it. `child.py` is the other side.

standard input    the settings; later one byte to stop the child, or EOF if the parent has died
standard output   one line when the child is ready, then the lines of `verbose`
standard error    a temporary file, shown in the reports of failed tests
calls             loopback TCP connections that open with a secret; a fork opens its own
"""

import atexit
import json
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socket import IPPROTO_TCP, TCP_NODELAY, socket
from typing import Any

from mongoemu.node.settings import Settings, StartupError
from mongoemu.testing.hosts import Control, NotRunning
from mongoemu.testing.hosts.messages import READY, RECEIVE_BYTES, SPARE, Decoder, encode

# The parent's path comes last, so that a project's own modules do not shadow the server's.
_PROGRAM = (
    "import pickle, sys; sys.path += [p for p in pickle.load(sys.stdin.buffer) if p not in "
    "sys.path]; from mongoemu.testing.hosts.child import main; main()"
)
_COVERAGE_VARIABLES = ("COV_CORE_", "COVERAGE_PROCESS_")  # they turn coverage on in a child
_STOP_SECONDS = 60
_EXIT_SECONDS = 5

_children: set["ChildProcess"] = set()  # those that this process started; a fork starts with none
_spares: list["ChildProcess"] = []


class ServerCrashed(NotRunning):
    pass


def _socket_class() -> type[socket]:
    """gevent's socket class once it has patched the process, so that other greenlets can run."""
    monkey = sys.modules.get("gevent.monkey")
    patched = monkey is not None and monkey.is_module_patched("socket")
    return sys.modules["socket"].socket if patched else socket


class ChildProcess:
    """The process starts at once and imports the server; `start` then sends it the settings."""

    uri: str
    port: int

    def __init__(self, is_spare: bool = False) -> None:
        self._secret = os.urandom(32)
        self._idle: list[socket] = []
        self._begun: list[socket] = []  # connections with a reply that nobody has waited for yet
        self._relay: threading.Thread | None = None
        self._is_fork = False
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._output_taken = 0
        their_input, own_input = os.pipe()
        self._input = open(own_input, "wb")  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *[SPARE] * is_spare],
            stdin=their_input,
            stdout=subprocess.PIPE,
            stderr=self._output,
            env={k: v for k, v in os.environ.items() if not k.startswith(_COVERAGE_VARIABLES)},
            # Keep the terminal's Ctrl-C, as in pdb, from the child (on Unix; on Windows).
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        os.close(their_input)
        _children.add(self)
        self._send_input(pickle.dumps([os.path.abspath(entry) for entry in sys.path]))

    def start(self, settings: Settings) -> None:
        try:
            self._send_input(pickle.dumps((settings, os.getcwd(), self._secret)))
            self.uri, self.port, self._calls_port = self._wait_until_ready()
        except BaseException:
            self.kill()
            raise
        if settings.verbose:
            self._relay = threading.Thread(target=self._print_lines, name="mongoemu", daemon=True)
            self._relay.start()

    @property
    def is_running(self) -> bool:
        return self._is_fork or self._process.poll() is None

    def call(self, control: Control, *arguments: object) -> Any:
        self.finish_begun()
        return self._result(self._request(control, arguments))

    def begin(self, control: Control, *arguments: object) -> None:
        self.finish_begun()
        self._begun.append(self._request(control, arguments))
        if self._is_fork:  # a fork may exit at any time, and its parent would not wait for this
            self.finish_begun()

    def finish_begun(self) -> None:
        while self._begun:
            try:
                connection = self._begun.pop()
            except IndexError:  # another thread was quicker
                return
            self._result(connection)

    def _request(self, control: Control, arguments: tuple[object, ...]) -> socket:
        request = encode((control, arguments))
        try:
            connection = self._connection()
        except ConnectionError:
            raise self._not_running_error() from None
        with self._closing_on_failure(connection):
            connection.sendall(request)
        return connection

    def _result(self, connection: socket) -> Any:
        decoder = Decoder()
        replies: list[Any] = []
        with self._closing_on_failure(connection):
            while not replies:
                if not (data := connection.recv(RECEIVE_BYTES)):
                    raise ConnectionResetError
                replies = decoder.feed(data)
        self._idle.append(connection)
        ((result, failure),) = replies
        if failure is not None:
            raise failure
        return result

    @contextmanager
    def _closing_on_failure(self, connection: socket) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            connection.close()  # a late reply must not be taken for the next call's
            if isinstance(error, ConnectionError):
                raise self._not_running_error() from None
            raise

    def take_output(self) -> str:
        if self._output.closed:
            return ""
        self._output.seek(self._output_taken)
        data = self._output.read()
        self._output_taken += len(data)
        return data.decode(errors="replace")

    def stop(self) -> None:
        """Does nothing in a fork: only the process that started the child stops it."""
        if self in _children:
            with suppress(NotRunning):
                self.finish_begun()
            self._send_input(b".")
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
            if output := self.take_output():
                print(output, end="", file=sys.stderr)
            self.kill()

    def kill(self) -> None:
        if self in _children:
            _children.remove(self)
            self._close_channels()
            self._process.kill()
            self._process.wait()
            if self._relay is not None:
                self._relay.join()
            assert self._process.stdout is not None
            self._process.stdout.close()
            self._output.close()

    def become_fork(self) -> None:
        """A fork must neither keep the child alive, nor read the replies to its parent."""
        self._is_fork = True
        self._close_channels()

    def _close_channels(self) -> None:
        with suppress(OSError):
            self._input.close()
        for connection in (*self._idle, *self._begun):
            connection.close()
        self._idle, self._begun = [], []

    def _send_input(self, data: bytes) -> None:
        with suppress(OSError):  # the child has ended; reading its answer reports that
            self._input.write(data)
            self._input.flush()

    def _wait_until_ready(self) -> Any:
        for line in self._process.stdout or ():
            if READY in line:
                outcome = json.loads(line.partition(READY)[2])
                if isinstance(outcome, str):
                    raise StartupError(outcome)
                return outcome
        raise StartupError(str(self._not_running_error()))

    def _print_lines(self) -> None:
        for line in self._process.stdout or ():
            with suppress(OSError, ValueError):  # a closed stdout must not block the child
                print(line.decode(errors="replace").rstrip(), flush=True)

    def _connection(self) -> socket:
        kind = _socket_class()
        with suppress(IndexError):
            while type(connection := self._idle.pop()) is not kind:
                connection.close()
            return connection
        connection = kind()
        try:
            connection.settimeout(None)
            connection.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
            connection.connect(("127.0.0.1", self._calls_port))
            connection.sendall(self._secret)
        except BaseException:
            connection.close()
            raise
        return connection

    def _not_running_error(self) -> NotRunning:
        if self not in _children:
            return NotRunning()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        if (status := self._process.returncode) == 0:
            return NotRunning()
        self._output_taken = 0
        output = self.take_output().rstrip()
        return ServerCrashed(
            f"mongoemu's server process has ended with status {status}"
            + (f". Its output:\n{output}" if output else ", and wrote nothing")
        )


def prepare_child() -> None:
    """Start a child process ahead of time, for `take_child`."""
    if not _spares:
        _spares.append(ChildProcess(is_spare=True))


def take_child() -> ChildProcess:
    return _spares.pop() if _spares else ChildProcess()


def kill_spare() -> None:
    while _spares:
        _spares.pop().kill()


def _finish_all_begun() -> None:
    for child in list(_children):
        with suppress(NotRunning):
            child.finish_begun()


def _disown_children() -> None:
    _spares.clear()
    while _children:
        _children.pop().become_fork()


@atexit.register
def _stop_children() -> None:
    kill_spare()
    for child in list(_children):
        child.stop()


if sys.platform != "win32":
    os.register_at_fork(before=_finish_all_begun, after_in_child=_disown_children)
