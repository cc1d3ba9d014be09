"""What kind of deployment the server says that it is, and under which address."""

from typing import Any

import trio
from bson import Int64, ObjectId

from mongoemu.node.settings import Settings
from mongoemu_storage.values.types import Document, date_from_millis, timestamp

REPLICA_SET, ROUTER, STANDALONE = "replicaset", "router", "standalone"


class Topology:
    """Drivers leave their address for the ones that a replica set names, but never a router's.

    So a server that may stand behind a port mapping is a router unless it is told otherwise.
    """

    def __init__(self, settings: Settings, port: int, on_loopback: bool) -> None:
        self.kind = settings.topology or (
            REPLICA_SET if on_loopback or settings.replSet else ROUTER
        )
        self.set_name = settings.replSet or "rs0"
        self.port = port
        member = {"_id": 0, "host": settings.advertise or f"localhost:{port}"}
        self.config: Document = {"version": 1, "members": [member]}  # without the defaults
        self.initiated = False  # only by `replSetInitiate`; the set works without
        self.writable = True
        self.frozen_until = 0.0  # after a step-down, by the wall clock
        self.term = 1
        self.process_id = ObjectId()
        self.counter = 0
        self.changed = trio.Event()

    @property
    def version(self) -> Document:
        return {"processId": self.process_id, "counter": Int64(self.counter)}

    @property
    def member(self) -> Document:
        member: Document = self.config["members"][0]
        return member

    @property
    def host(self) -> str:
        host: str = self.member["host"]
        return host

    def last_write(self, time: int) -> tuple[Document, Any]:
        """A cluster time as an optime and as a date."""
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

    def announce_change(self) -> None:
        self.counter += 1
        self.changed.set()
        self.changed = trio.Event()
