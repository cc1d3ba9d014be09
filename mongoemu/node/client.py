"""What a server knows of one client's connection."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mongoemu.node.members.member import Member
    from mongoemu.node.users.directory import Name
    from mongoemu.node.users.scram import Conversation
    from mongoemu_storage.values.types import Document


class Client:
    user: Name | None = None  # who has logged in, which is possible without `--auth` too
    user_id: object = None
    uuid: object = None  # made when `connectionStatus` first shows it
    member: Member | None = None  # the member whose port it connected to, if not the first
    conversation: Conversation | None = None
    server_host = "127.0.0.1"  # the server's address that it has dialled
    requests = 0  # how many it has sent
    connected_at = 0.0  # in monotonic time
    hang_up: Callable[[], None]  # closes the connection from the server's side

    def __init__(self, id: int, address: str, has_left: Callable[[], bool] = lambda: False) -> None:
        self.id = id
        self.address = address
        self.has_left = has_left
        # Whether it has sent a request that has not run yet and expects no reply, as with `w: 0`.
        self.is_ahead: Callable[[], bool] = lambda: False
        self.metadata: Document | None = None  # from its first `hello`
        self.identity = b""  # `user@db` under `--auth`; sessions and cursors belong to one

    @property
    def host(self) -> str:
        return self.address.rpartition(":")[0]

    @property
    def app_name(self) -> str | None:
        name: str | None = (self.metadata or {}).get("application", {}).get("name")
        return name

    def log_out(self) -> None:
        self.user, self.identity = None, b""
