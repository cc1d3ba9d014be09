"""Opens the sockets that `--bind_ip` and the flags for Unix sockets ask for."""

import errno
import ipaddress
import os
import socket
import stat
from contextlib import ExitStack, suppress
from urllib.parse import quote

from mongoemu.node.settings import Settings, StartupError, announce
from mongoemu.node.topology import join_address

BACKLOG = 4096
_WILDCARDS = {socket.AF_INET: "0.0.0.0", socket.AF_INET6: "::"}
_LOOPBACKS = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}


class _UnixListener(socket.socket):
    def accept(self) -> tuple[socket.socket, tuple[str, int]]:
        """Accept a client. Unix socket clients have no address and count as local, as in mongod."""
        return super().accept()[0], ("127.0.0.1", 0)


class Addresses:
    """The listening sockets. `resources` closes them, and removes the files of Unix sockets."""

    def __init__(self, settings: Settings, resources: ExitStack) -> None:
        self._settings = settings
        self._resources = resources
        self.port = settings.port
        self.sockets: list[socket.socket] = []
        self._hosts: list[str] = []
        self._paths: list[str] = []
        names = [name for part in settings.bind_ip.split(",") if (name := part.strip())]
        for family, host in _resolved([name for name in names if "/" not in name], settings.ipv6):
            self._listen_on_host(family, host)
        for path in dict.fromkeys(name for name in names if "/" in name):
            self._listen_on_path(path)
        if not self.sockets:
            raise StartupError(f"cannot listen on {settings.bind_ip}:{self.port}: unknown host")
        if not settings.nounixsocket:
            self._listen_on_usual_path()

    @property
    def names(self) -> list[str]:
        return self._hosts + self._paths

    @property
    def on_loopback(self) -> bool:
        """Whether clients come by TCP, and only from this machine."""
        hosts = self._hosts
        return bool(hosts) and all(ipaddress.ip_address(host).is_loopback for host in hosts)

    @property
    def for_uri(self) -> str:
        if not self._hosts:
            return quote(self._paths[0], "")
        host, family = self._hosts[0], self.sockets[0].family
        host = _LOOPBACKS[family] if host == _WILDCARDS[family] else host
        return join_address(host, self.port)

    @property
    def for_replica_set(self) -> str:
        """The address for `hello` to name: `localhost` only if the server really listens there."""
        if self._hosts and {"127.0.0.1", "0.0.0.0"}.isdisjoint(self._hosts):
            return self.for_uri
        return f"localhost:{self.port}"

    def _keep(self, listener: socket.socket) -> None:
        self.sockets.append(self._resources.enter_context(listener))
        listener.setblocking(False)

    def _listen_on_host(self, family: socket.AddressFamily, host: str) -> None:
        try:
            self._keep(socket.create_server((host, self.port), family=family, backlog=BACKLOG))
        except OSError as error:
            advice = "; choose another with --port" if error.errno == errno.EADDRINUSE else ""
            reason = os.strerror(error.errno or errno.EINVAL)
            raise StartupError(f"cannot listen on {host}:{self.port}: {reason}{advice}") from None
        self._hosts.append(host)
        self.port = self.sockets[-1].getsockname()[1]

    def _listen_on_usual_path(self) -> None:
        """Listen on `/tmp/mongodb-PORT.sock` as mongod does, unless the port is a random one."""
        prefix = self._settings.unixSocketPrefix
        path = os.path.join(prefix or "/tmp", f"mongodb-{self.port}.sock")
        if path in self._paths or not (prefix or self._settings.port):
            return
        try:
            self._listen_on_path(path)
        except StartupError as error:
            if prefix:
                raise
            announce(f"going on without a Unix socket: {error}")

    def _listen_on_path(self, path: str) -> None:
        listener = self._resources.enter_context(_UnixListener(socket.AF_UNIX))
        try:
            if _is_abandoned(path):
                os.unlink(path)
            listener.bind(path)
            self._resources.callback(_remove, os.path.abspath(path))
            os.chmod(path, self._settings.filePermissions)
            listener.listen(BACKLOG)
        except OSError as error:
            raise StartupError(f"cannot listen on {path}: {error.strerror or error}") from None
        self._keep(listener)
        self._paths.append(path)


def _resolved(names: list[str], ipv6: bool) -> list[tuple[socket.AddressFamily, str]]:
    """The addresses to bind, without duplicates or any that a wildcard covers."""
    families = [socket.AF_INET, socket.AF_INET6] if ipv6 else [socket.AF_INET]
    found: list[tuple[socket.AddressFamily, str]] = []
    unknown = []
    for name in names:
        if known := {"*": _WILDCARDS, "localhost": _LOOPBACKS}.get(name):
            found += [(family, known[family]) for family in families]
        elif name == "127.0.0.1":  # a look-up would import the IDNA codec
            found.append((socket.AF_INET, name))
        else:
            family = socket.AF_UNSPEC if ipv6 or ":" in name else socket.AF_INET
            try:
                answers = socket.getaddrinfo(name.strip("[]"), 0, family, socket.SOCK_STREAM)
            except (OSError, UnicodeError):
                unknown.append(name)
            else:
                found += [(answer[0], str(answer[4][0])) for answer in answers]
    if unknown and found:
        announce(f"not listening on {', '.join(unknown)}: unknown host")
    return [
        (family, host)
        for family, host in dict.fromkeys(found)
        if host == _WILDCARDS[family] or (family, _WILDCARDS[family]) not in found
    ]


def _is_abandoned(path: str) -> bool:
    """Whether the path is the socket of a server that was killed."""
    if not os.path.exists(path) or not stat.S_ISSOCK(os.stat(path).st_mode):
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(path) == errno.ECONNREFUSED


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
