"""What kind of deployment the server says that it is, and under which address."""

import socket
from abc import ABC, abstractmethod
from typing import Any, Protocol

import trio
from bson import Int64, ObjectId

from mongoemu.node.settings import Settings
from mongoemu_storage.values.types import Document, date_from_millis, timestamp

REPLICA_SET, ROUTER, STANDALONE = "replicaset", "router", "standalone"
MEMBER_DEFAULTS = {
    "arbiterOnly": False,
    "buildIndexes": True,
    "hidden": False,
    "priority": 1.0,
    "tags": {},
    "secondaryDelaySecs": Int64(0),
    "votes": 1,
}
SETTINGS_DEFAULTS: Document = {
    "chainingAllowed": True,
    "heartbeatIntervalMillis": 2000,
    "heartbeatTimeoutSecs": 10,
    "electionTimeoutMillis": 10000,
    "catchUpTimeoutMillis": -1,
    "catchUpTakeoverDelayMillis": 30000,
    "getLastErrorModes": {},
    "getLastErrorDefaults": {"w": 1, "wtimeout": 0},
}
WITHOUT_CONFIGURATION = {
    "secondary": False,
    "info": "Does not have a valid replica set config",
    "isreplicaset": True,
}
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_EVERY_ADDRESS = ("0.0.0.0", "::", "*")

Progress = tuple[Document, Any]
"""An optime, and its date."""


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def with_defaults(member: Document) -> Document:
    """A member's entry in a configuration, as `replSetGetConfig` shows it."""
    no_priority = {"priority": 0.0} if member.get("arbiterOnly") else {}
    return {"_id": 0, "host": "", **MEMBER_DEFAULTS, **member, **no_priority}


def defaults_to_majority(config: Document) -> bool:
    """With arbiters, the default write concern is `w: 1` unless a majority can spare a member."""
    voters = [each for each in map(with_defaults, config["members"]) if each["votes"]]
    with_data = sum(not each["arbiterOnly"] for each in voters)
    return with_data == len(voters) or with_data > len(voters) // 2 + 1


def last_write(own: Progress, committed: Progress) -> Document:
    """`hello`'s account of how far a member has got, and how far a majority has."""
    names = "opTime", "lastWriteDate", "majorityOpTime", "majorityWriteDate"
    return {"lastWrite": dict(zip(names, (*own, *committed)))}


class Ports(Protocol):
    """Where the server listens."""

    def open(self) -> None: ...

    def refuse(self) -> None: ...


class Endpoint(ABC):
    """What drivers monitor as one server."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.process_id = ObjectId()
        self.counter = 0
        self.changed = trio.Event()

    @property
    @abstractmethod
    def host(self) -> str: ...

    @property
    def version(self) -> Document:
        return {"processId": self.process_id, "counter": Int64(self.counter)}

    def announce_change(self) -> None:
        self.counter += 1
        self.changed.set()
        self.changed = trio.Event()


class Topology(Endpoint):
    """Whether the server is a standalone, a replica set or a router, and its configuration.

    Drivers switch to the addresses that a replica set names, but keep the one they have for a
    router. So a server that may be behind a port mapping is a router by default. With several
    members, this holds what they share, and each is an `Endpoint` of its own.
    """

    def __init__(self, settings: Settings, port: int, on_loopback: bool) -> None:
        super().__init__(port)
        self.kind = settings.topology or (
            REPLICA_SET if on_loopback or settings.replSet or settings.members > 1 else ROUTER
        )
        self.set_name = settings.replSet or "rs0"
        member = {"_id": 0, "host": settings.advertise or f"localhost:{port}"}
        self.config: Document = {"version": 1, "members": [member]}  # without the defaults
        self.initiated = False  # set by `replSetInitiate`, though the set works without it
        self.on_loopback = on_loopback
        self.serves_init_scripts = False  # during which the official image listens on loopback only
        self._settings = settings
        self.kept_for_several: Document = {}  # the last run's configuration, if it had several
        self.is_forming = False  # it is calling the hosts of a new configuration
        self.is_relay = False  # it has joined another process's set
        self.writable = True  # there is a primary
        self.frozen_until = 0.0  # after a step-down, by the wall clock
        self.term = 1
        self.set_id = self.process_id

    @property
    def election_id(self) -> ObjectId:
        return ObjectId(b"\x7f\xff\xff\xff" + self.term.to_bytes(8))

    @property
    def member(self) -> Document:
        member: Document = self.config["members"][0]
        return member

    @property
    def host(self) -> str:
        host: str = self.member["host"]
        return host

    @property
    def awaits_address(self) -> bool:
        """Whether the set still names `localhost` as its host though remote clients may connect."""
        knows_address = self.initiated or self.on_loopback or self._settings.advertise
        return self.kind == REPLICA_SET and not knows_address and self._settings.members == 1

    @property
    def full_config(self) -> Document:
        """With the defaults, as `replSetGetConfig` shows it."""
        given, journal = self.config, "writeConcernMajorityJournalDefault"
        return {
            "_id": self.set_name,
            "version": given["version"],
            "term": self.term,
            "members": list(map(with_defaults, given["members"])),
            "protocolVersion": Int64(1),
            journal: given.get(journal, True),
            "settings": {
                **SETTINGS_DEFAULTS,
                **given.get("settings", {}),
                "replicaSetId": self.set_id,
            },
        }

    def default_config(self) -> Document:
        """What a bare `replSetInitiate` makes. As in mongod, others can reach its host."""
        if not self.awaits_address or self.serves_init_scripts:
            return self.config
        bound = map(str.strip, self._settings.bind_ip.split(","))
        public = (name for name in bound if name not in LOOPBACK_NAMES + _EVERY_ADDRESS)
        host = join_address(next(public, None) or socket.gethostname(), self.port)
        return {**self.config, "members": [{**self.member, "host": host}]}

    def resume(self, kept: Document) -> None:
        """Go on with the last run's configuration, if it is this set's."""
        if self.kind != REPLICA_SET or kept.get("_id") != self.set_name:
            return
        self.term, self.set_id = kept["term"], kept["settings"]["replicaSetId"]
        member, *others = kept["members"]
        if others:
            self.kept_for_several = kept
            return
        # `--port 0` moves the server, and a folder from a container may be opened outside it.
        moved = not self._settings.replSet or not member["host"].endswith(f":{self.port}")
        if self._settings.advertise or (self.on_loopback and moved):
            member = {**member, "host": self.host}
        self.configure({**kept, "members": [member]})

    def progress_at(self, time: int) -> Progress:
        return {"ts": timestamp(time), "t": Int64(self.term)}, date_from_millis((time >> 32) * 1000)

    def configure(self, config: Document) -> None:
        self.config = config
        self.initiated = True
        self.announce_change()

    def elect(self) -> None:
        if not self.writable:
            self.writable = True
            self.term += 1
            self.announce_change()
