"""A server's options. Their names are the command line's, which are mongod's where it has them."""

import os
from dataclasses import dataclass, field
from typing import Any


class StartupError(Exception):
    """The server cannot start. The message is one line, for the user."""


@dataclass(kw_only=True, slots=True)
class Settings:
    port: int = 27017
    bind_ip: str = "127.0.0.1"
    dbpath: str | os.PathLike[str] | None = None
    replSet: str | None = None
    topology: str | None = None
    advertise: str | None = None
    strict: bool = False
    resume_token_version: int = 2
    oplogSize: float | None = None
    verbose: bool = False
    allow_reset: bool = False
    auth: bool = False
    setParameter: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise StartupError(f"the port must be between 0 and 65535, not {self.port}")
        if self.topology not in (None, "replicaset", "router", "standalone"):
            raise StartupError("the topology must be replicaset, router or standalone")
        if self.replSet and self.topology not in (None, "replicaset"):
            raise StartupError(f"--replSet contradicts --topology {self.topology}")
        if self.resume_token_version not in (0, 1, 2):
            raise StartupError("the resume token version must be 0, 1 or 2")
        if self.strict and self.resume_token_version != 2:
            raise StartupError("--strict allows only version 2 of resume tokens")
        if self.oplogSize is not None and self.oplogSize <= 0:
            raise StartupError("--oplogSize must be greater than 0")
