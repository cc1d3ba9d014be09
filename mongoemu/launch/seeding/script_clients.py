"""The port that init scripts connect to, and how to recognise their connections."""

import ipaddress
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mongoemu.launch.seeding.steps import load_error, read_bytes

USUAL_PORT = 27017  # where the official image's scripts find the server, whatever `--port` is

_HOST = "127.0.0.1"
_OPENS_CONNECTIONS = re.compile(rb"\b(Mongo|connect|load|require)\s*\(")
_PROC = Path("/proc")


@contextmanager
def script_listener(scripts: list[Path], listeners: list[socket.socket]) -> Iterator[socket.socket]:
    """A listener for init scripts: on 27017, unless that is taken and no script needs it."""
    for listener in listeners:
        if listener.getsockname() in ((_HOST, USUAL_PORT), ("0.0.0.0", USUAL_PORT)):
            yield listener
            return
    try:
        listener = socket.create_server((_HOST, USUAL_PORT))
    except OSError:
        for script in scripts:
            if script.suffix == ".sh" or _OPENS_CONNECTIONS.search(read_bytes(script)):
                problem = f"it would reach another server at {_HOST}:{USUAL_PORT}; stop that one"
                raise load_error(script, problem) from None
        listener = socket.create_server((_HOST, 0))
    with listener:
        listener.setblocking(False)
        yield listener


def comes_from_session(connected: socket.socket, session: int) -> bool:
    """Whether the client is a process of this Unix session.

    Only Linux can tell. Elsewhere, any client on loopback passes.
    """
    if connected.family == socket.AF_UNIX:
        return False
    host, port = connected.getpeername()[:2]
    if not (_PROC / "net/tcp").exists():
        return ipaddress.ip_address(host).is_loopback
    is_local = ipaddress.ip_address(host).is_loopback or host == connected.getsockname()[0]
    ends = _sockets_between(port, connected.getsockname()[1])
    return is_local and not ends.isdisjoint(_open_files(session))


def _sockets_between(own_port: int, peer_port: int) -> set[str]:
    """The sockets between two ports, named as the links in `/proc/PID/fd` name them."""
    own, peer = f":{own_port:04X}", f":{peer_port:04X}"
    return {
        f"socket:[{row[9]}]"
        for table in (_PROC / "net/tcp", _PROC / "net/tcp6")
        if table.exists()
        for row in map(str.split, table.read_text().splitlines())
        if row[1].endswith(own) and row[2].endswith(peer)
    }


def _open_files(session: int) -> Iterator[str]:
    for process in filter(str.isdigit, os.listdir(_PROC)):
        with suppress(OSError):  # the process has ended
            if os.getsid(int(process)) == session:
                for link in (_PROC / process / "fd").iterdir():
                    with suppress(OSError):  # the file has been closed
                        yield os.readlink(link)
