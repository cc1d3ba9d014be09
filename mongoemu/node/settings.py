"""A server's options. Their names are the command line's, which are mongod's where it has them."""

import math
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote

from mongoemu.versions import DEFAULT, Profile, profile_of

FilePath = str | os.PathLike[str]

MOST_MEMBERS = 7
TLS_MODES = ("disabled", "allowTLS", "preferTLS", "requireTLS")
# mongod's flags that tune what mongoemu does not have. They are accepted, and change nothing.
TUNING_OPTIONS = (
    *("journalCommitInterval", "listenBacklog", "networkMessageCompressors"),
    *("oplogMinRetentionHours", "storageEngine", "syncdelay", "syslogFacility", "timeStampFormat"),
    *("tlsClusterFile", "tlsClusterPassword", "tlsLogVersions"),
    *("wiredTigerCacheSizeGB", "wiredTigerCacheSizePct", "wiredTigerCollectionBlockCompressor"),
    *("wiredTigerEngineConfigString", "wiredTigerIndexPrefixCompression"),
    *("wiredTigerJournalCompressor", "wiredTigerStatisticsSetting", "zstdDefaultCompressionLevel"),
)
TUNING_SWITCHES = (
    *("cpu", "directoryperdb", "journal", "nojournal", "noprealloc", "quiet", "smallfiles"),
    *("syslog", "wiredTigerDirectoryForIndexes"),
)


class StartupError(Exception):
    """The server cannot start. The message is one line, for the user."""


def require_unix(feature: str) -> None:
    if sys.platform == "win32":
        raise StartupError(f"{feature} is not supported on Windows")


def announce(text: object) -> None:
    """A line for the user. Standard output is kept for the one that says the server is ready."""
    print(f"mongoemu: {text}", file=sys.stderr)


class User(NamedTuple):
    """A user to create at start-up, who may read and write one database."""

    name: str
    password: str
    db: str


@dataclass(kw_only=True, slots=True, repr=False)  # a repr would show passwords
class Settings:
    """Options that have been checked. Making one with wrong values raises `StartupError`."""

    port: int = 27017
    bind_ip: str = "localhost"
    ipv6: bool = False
    nounixsocket: bool = False
    unixSocketPrefix: FilePath | None = None
    filePermissions: int = 0o700
    dbpath: FilePath | None = None
    replSet: str | None = None
    members: int = 1
    topology: str | None = None
    advertise: str | None = None
    server_version: str = DEFAULT.version
    strict: bool = False
    seed: int | None = None
    resume_token_version: int = 2
    oplogSize: float | None = None
    max_memory: float | None = None
    maxConns: int = 1_000_000
    verbose: bool = False
    logpath: FilePath | None = None
    logappend: bool = False
    logRotate: str = "rename"
    profile: int = 0
    slowms: int = 100
    slowOpSampleRate: float = 1.0
    noscripting: bool = False
    timeZoneInfo: FilePath | None = None
    allow_reset: bool = False
    auth: bool = False
    keyFile: FilePath | None = None
    clusterAuthMode: str | None = None
    transitionToAuth: bool = False
    root_username: str | None = None
    root_password: str | None = None
    users: Sequence[User] = ()
    load: FilePath | Sequence[FilePath] = ()
    load_database: str | None = None
    initdb: FilePath | None = None
    tlsMode: str = "disabled"
    tlsCertificateKeyFile: FilePath | None = None
    tlsCertificateKeyFilePassword: str | None = None
    tlsCAFile: FilePath | None = None
    tlsAllowConnectionsWithoutCertificates: bool = False
    tlsAllowInvalidCertificates: bool = False
    tlsAllowInvalidHostnames: bool = False  # mongod too checks only those of other members
    tlsDisabledProtocols: str = "none"
    setParameter: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """Beside the fields, `tuning` may list a configuration file's keys that have no effect."""
        options = dict(options)
        flags = [name for name in options if name in TUNING_OPTIONS + TUNING_SWITCHES]
        tuning = [*(f"--{name}" for name in flags), *options.pop("tuning", ())]
        if options.pop("bind_ip_all", False):
            options["bind_ip"] = "*"
        if options.pop("notablescan", False):
            options["setParameter"] = {**options.get("setParameter", {}), "notablescan": True}
        for name in options.keys() - {*flags, *cls.__dataclass_fields__}:
            raise StartupError(f"mongoemu does not support the option {name}")
        if tuning:
            announce(f"these tune mongod and have no effect here: {', '.join(tuning)}")
        return cls(**{name: value for name, value in options.items() if name not in flags})

    def with_login(self, uri: str) -> str:
        """The URI with the root user's name and password, if there is one."""
        if self.root_username is None or self.root_password is None:
            return uri
        login = f"{quote(self.root_username, '')}:{quote(self.root_password, '')}"
        return uri.replace("//", f"//{login}@", 1)

    @property
    def version_profile(self) -> Profile:
        return profile_of(self.server_version)

    @property
    def has_image_seed(self) -> bool:
        """Whether the official image would initialise a store with these options."""
        return self.root_username is not None or bool(self.init_scripts)

    @property
    def init_scripts(self) -> list[Path]:
        entries = Path(self.initdb).absolute().glob("[!.]*") if self.initdb else ()
        return sorted(path for path in entries if path.suffix in (".js", ".sh"))

    @property
    def load_paths(self) -> list[FilePath]:
        return [self.load] if isinstance(self.load, str | os.PathLike) else list(self.load)

    def __post_init__(self) -> None:
        try:
            self.server_version = profile_of(str(self.server_version)).version
        except ValueError as error:
            raise StartupError(error) from None
        self._check_access()
        if self.initdb and not os.path.isdir(self.initdb):
            raise StartupError(f"--initdb must be a folder, and {self.initdb} is not")
        self._check_logging()
        if self.dbpath is not None:
            require_unix("--dbpath")
        if self.unixSocketPrefix or "/" in self.bind_ip:
            require_unix("a Unix socket")
        self.nounixsocket = self.nounixsocket or sys.platform == "win32"
        if self.replSet:  # `name/host,host` lists members to ask for the set's configuration
            self.replSet = self.replSet.partition("/")[0]
        if self.timeZoneInfo is not None and not os.path.isdir(self.timeZoneInfo):
            raise StartupError(f"--timeZoneInfo {self.timeZoneInfo} is not a folder")
        if not isinstance(self.seed, int | None):
            raise StartupError("--seed must be an integer; to seed data, use --load")
        if not 0 <= self.port <= 65535:
            raise StartupError(f"the port must be between 0 and 65535, not {self.port}")
        if not 0 <= self.filePermissions <= 0o777:
            raise StartupError("--filePermissions must be between 0000 and 0777")
        if self.topology not in (None, "replicaset", "router", "standalone"):
            raise StartupError("the topology must be replicaset, router or standalone")
        if self.replSet and self.topology not in (None, "replicaset"):
            raise StartupError(f"--replSet contradicts --topology {self.topology}")
        if type(self.members) is not int or not 1 <= self.members <= MOST_MEMBERS:
            raise StartupError(f"--members must be from 1 to {MOST_MEMBERS}, not {self.members!r}")
        if self.members > 1 and self.topology not in (None, "replicaset"):
            raise StartupError(f"--members contradicts --topology {self.topology}")
        if self.resume_token_version not in (0, 1, 2):
            raise StartupError("the resume token version must be 0, 1 or 2")
        if self.strict and self.resume_token_version != 2:
            raise StartupError("--strict allows only version 2 of resume tokens")
        for name in ("oplogSize", "max_memory", "maxConns"):
            if (amount := getattr(self, name)) is not None and not 0 < amount < math.inf:
                raise StartupError(f"--{name.replace('_', '-')} must be greater than 0")

    def _check_logging(self) -> None:
        if self.logRotate not in ("rename", "reopen"):
            raise StartupError("--logRotate must be rename or reopen")
        if self.profile not in (0, 1, 2):
            raise StartupError("--profile must be 0, 1 or 2")
        if not 0 <= self.slowOpSampleRate <= 1:
            raise StartupError("--slowOpSampleRate must be between 0 and 1")

    def _check_access(self) -> None:
        self.auth = self.auth or bool(self.users)
        if (self.root_username is None) != (self.root_password is None):
            raise StartupError("give both root_username and root_password, or neither")
        for_members = self.keyFile is not None or self.clusterAuthMode is not None
        self.auth = self.auth or self.root_username is not None
        if self.transitionToAuth and not for_members:
            raise StartupError("--transitionToAuth needs --keyFile")
        self.auth = (self.auth or for_members) and not self.transitionToAuth
        if self.tlsMode not in TLS_MODES:
            raise StartupError(f"--tlsMode must be one of {', '.join(TLS_MODES)}")
        if self.tlsMode != "disabled" and self.tlsCertificateKeyFile is None:
            raise StartupError(f"--tlsMode {self.tlsMode} needs --tlsCertificateKeyFile")
        if self.tlsMode == "disabled" and (self.tlsCertificateKeyFile or self.tlsCAFile):
            raise StartupError("TLS files are given, but TLS is off; turn it on with --tlsMode")
