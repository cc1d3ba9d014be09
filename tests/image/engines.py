"""Three ways to run the server as the container `mongo`, with a second container beside it."""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

from tests.interop.clients import MONGOD, ROOT, TOOLS

INIT_FOLDER = "/docker-entrypoint-initdb.d"
TARGETS = {"full": [], "slim": ["--target", "slim"]}
_DEADLINE_SECONDS = 120
_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
# Keeps a new network namespace, with loopback up (SIOCSIFFLAGS), until its input ends.
_HOLD = """import fcntl, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
socket.sethostname("localhost")
print(flush=True)
sys.stdin.read()"""


def call(*command, check=True, **options):
    """The finished process. Its `stdout` has its errors too."""
    finished = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=10 * _DEADLINE_SECONDS,
        **options,
    )
    assert not check or finished.returncode == 0, finished.stdout
    return finished


def _flags(name, values):
    return [word for value in values for word in (name, str(value))]


class Engine:
    """One test's network and containers. `tmp` is what they call the folder `scratch`."""

    tmp = "/tmp"

    def __init__(self, scratch, resources):
        self.scratch = scratch / "tmp"
        self.scratch.mkdir()
        self.scratch.chmod(0o1777)
        self._log = scratch / "log"
        self._resources = resources
        self._name = f"emu{secrets.token_hex(4)}"

    def start(self, *command, env=None, mounts=None, entrypoint=None, target="full", user=None):
        self._env, self._target, self._user = env or {}, target, user
        self._mounts = {self.tmp: self.scratch, **(mounts or {})}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, self._server(list(command), entrypoint))),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._resources.callback(self._kill, self.process)
        return self

    def _kill(self, process):
        if process.poll() is None:
            self._terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _terminate(self):
        self.process.terminate()

    def stop(self):
        self._terminate()
        return self.wait()

    def wait(self):
        return self.process.wait(_DEADLINE_SECONDS)

    @property
    def logs(self):
        return self._log.read_text()

    def until(self, condition):
        deadline = time.monotonic() + _DEADLINE_SECONDS
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.logs
            time.sleep(0.02)
        return self

    def until_ready(self):
        return self.until(lambda: "mongoemu is ready" in self.logs)

    def until_passes(self, *command):
        return self.until(lambda: self.exec(*command, check=False).returncode == 0)

    def _run_flags(self):
        return [
            *_flags("--env", (f"{name}={value}" for name, value in self._env.items())),
            *_flags("--volume", (f"{outer}:{inner}" for inner, outer in self._mounts.items())),
            *_flags("--user", [self._user] if self._user else []),
        ]


class Process(Engine):
    """No image: the checkout and the tools of `make interop`, in a network of their own."""

    address = host = "127.0.0.1"

    def __init__(self, scratch, resources):
        super().__init__(scratch, resources)
        self.tmp = self.scratch
        (self.tmp / "mongo").symlink_to(ROOT / "docker/mongo")
        path = [self.tmp, TOOLS / "node_modules/.bin", os.environ["PATH"], MONGOD.parent]
        self._machine = {
            "PATH": ":".join(map(str, path)),
            "HOME": self.tmp,
            "MONGOSH_GLOBAL_CONFIG_FILE_FOR_TESTING": ROOT / "mongoemu/launch/seeding/mongosh.conf",
        }
        private = ["unshare", "--map-root-user", "--net", "--uts", sys.executable, "-c"]
        self._holder = resources.enter_context(
            subprocess.Popen([*private, _HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        assert self._holder.stdout.readline(), "this needs unshare and user namespaces"

    def _inside(self, env):
        enter = ["nsenter", "--user", "--net", "--uts", "--preserve-credentials"]
        variables = [f"{name}={value}" for name, value in (self._machine | env).items()]
        return [*enter, "--target", self._holder.pid, "env", "-i", *variables]

    def _server(self, command, entrypoint):
        folder = f"--initdb={self._mounts.get(INIT_FOLDER, '')}"
        inside = self._inside({**self._env, "MONGOEMU_IMAGE": "entrypoint"})
        return [*inside, sys.executable, "-m", "mongoemu", *command, folder, "--nounixsocket"]

    def exec(self, *command, check=True):
        return call(*self._inside(self._env), *command, check=check)

    def beside(self, *command, check=True):
        return call(*self._inside({}), *command, check=check)


class Docker(Engine):
    host = "mongo"

    @staticmethod
    @contextmanager
    def built(_scratch):
        for target, flags in TARGETS.items():
            call("docker", "build", *flags, "--tag", f"mongoemu:test-{target}", ROOT)
        yield

    def __init__(self, scratch, resources):
        super().__init__(scratch, resources)
        call("docker", "network", "create", "--internal", self._name)
        resources.callback(call, "docker", "network", "rm", self._name)
        self._run = ["docker", "run", "--rm", "--network", self._name]

    def _server(self, command, entrypoint):
        names = ["--name", self._name, "--hostname", "mongo", "--network-alias", "mongo"]
        flags = [*self._run_flags(), *_flags("--entrypoint", [entrypoint] if entrypoint else [])]
        return [*self._run, *names, *flags, f"mongoemu:test-{self._target}", *command]

    @property
    def address(self):
        return self.exec("hostname", "-i").stdout.split()[0]

    def exec(self, *command, check=True):
        return call("docker", "exec", self._name, *command, check=check)

    def beside(self, *command, check=True):
        return call(*self._run, "mongoemu:test-full", *command, check=check)


class Buildah(Engine):
    """Each container is a chroot in a network namespace. Tests share the image's files."""

    host, address, _NEIGHBOUR = "mongo", "192.0.2.1", "192.0.2.2"

    @classmethod
    @contextmanager
    def built(cls, scratch):
        folders = ["--root", scratch / "root", "--runroot", scratch / "run"]
        probe = ["--root", scratch / "probe", "--runroot", scratch / "probe-run", "info"]
        has_overlay = not call(
            "buildah", "--storage-driver=overlay", *probe, check=False
        ).returncode
        driver = "overlay" if has_overlay else "vfs"  # which keeps a whole copy of each layer
        buildah = cls._buildah = ["buildah", "--storage-driver", driver, *folders]
        try:
            cls._import_base()
            cls._configs = {target: cls._build(target, has_overlay) for target in TARGETS}
            yield
        finally:
            call(*buildah, "rm", "--all")
            call(*buildah, "rmi", "--all", "--force")

    @classmethod
    def _import_base(cls):
        trust = ("SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
        variables = [f"{name}={_CERTIFICATES}" for name in trust]
        variables.append("PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
        call(*cls._buildah, "from", "--name", "base", "scratch")
        call(*cls._buildah, "add", "base", TOOLS / "stand-in-base.tar", "/")
        call(*cls._buildah, "config", *_flags("--env", variables), "base")
        call(*cls._buildah, "commit", "--rm", "--disable-compression", "base", "stand-in")

    @classmethod
    def _build(cls, target, layers):
        how = ["--isolation", "chroot", "--format", "docker", "--pull-never", f"--layers={layers}"]
        how += ["--build-arg", "BASE=localhost/stand-in", *TARGETS[target]]
        call(*cls._buildah, "build", *how, "--tag", f"mongoemu:{target}", ROOT)
        names = ["--name", target, "--add-host", f"mongo:{cls.address}"]
        call(*cls._buildah, "from", "--pull-never", *names, f"mongoemu:{target}")
        return json.loads(call(*cls._buildah, "inspect", target).stdout)["Docker"]["config"]

    def __init__(self, scratch, resources):
        super().__init__(scratch, resources)
        empty = ["find", "/data/db", "-name", "mongoemu.*", "-delete"]
        resources.callback(call, *self._buildah, "run", "--isolation=chroot", "full", "--", *empty)
        own, other = self._spaces = f"{self._name}a", f"{self._name}b"
        for space in self._spaces:
            call("ip", "netns", "add", space)
            resources.callback(call, "ip", "netns", "delete", space)
        pair = ["type", "veth", "peer", "name", "eth0", "netns", other]
        call("ip", "-n", own, "link", "add", "eth0", *pair)
        for space, address in zip(self._spaces, (self.address, self._NEIGHBOUR)):
            call("ip", "-n", space, "address", "add", f"{address}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                call("ip", "-n", space, "link", "set", link, "up")

    def _run(self, space, hostname, *flags):
        run = ["run", "--isolation", "chroot", "--hostname", hostname, *flags]
        return ["nsenter", f"--net=/run/netns/{space}", "unshare", "--uts", *self._buildah, *run]

    def _inside(self):
        return [*self._run(self._spaces[0], "mongo", *self._run_flags()), self._target, "--"]

    def _server(self, command, entrypoint):
        config = self._configs[self._target]
        program = [entrypoint] if entrypoint else config["Entrypoint"]
        # buildah passes no signal on, so the container's first process notes its id.
        noted = ["sh", "-c", 'echo $$ >/tmp/.pid && exec "$@"', "-"]
        return [*self._inside(), *noted, *program, *(command or config["Cmd"])]

    def _terminate(self):
        with suppress(OSError):
            os.kill(int((self.scratch / ".pid").read_text()), signal.SIGTERM)

    def exec(self, *command, check=True):
        return call(*self._inside(), *command, check=check)

    def beside(self, *command, check=True):
        return call(*self._run(self._spaces[1], "app"), "full", "--", *command, check=check)


@contextmanager
def network(kind, scratch):
    with ExitStack() as resources:
        yield kind(scratch, resources)
