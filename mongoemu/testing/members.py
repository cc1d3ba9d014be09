"""A test's handle on one member of a replica set."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from mongoemu.testing.handles import as_seconds
from mongoemu.testing.hosts import NotRunning


@dataclass(frozen=True)
class Member:
    """`pause`, `lag` and `stop` act at once. Used in a `with`, they end with the block."""

    place: int  # its index in `server.members`
    host: str
    port: int
    uri: str = field(repr=False)  # a direct connection to this member
    _call: Callable[..., Any] = field(repr=False, compare=False)

    @property
    def state(self) -> str:
        """PRIMARY, SECONDARY, ARBITER, RECOVERING, REMOVED or DOWN."""
        state: str = self._call("members.describe")[self.place][2]
        return state

    def pause(self) -> AbstractContextManager[object]:
        """Stop replicating. Reads on it see the data as it is now."""
        return self._set("members.set_paused", True, False)

    def resume(self) -> None:
        """End a pause, and catch up."""
        self._call("members.set_paused", self.place, False)

    def lag(self, seconds: float | timedelta) -> AbstractContextManager[object]:
        """Replicate each write this much later, by the server's clock. 0 ends the lag."""
        return self._set("members.set_lag", as_seconds(seconds), 0.0)

    def stop(self) -> AbstractContextManager[object]:
        """Drop its connections and refuse new ones. If it is primary, another is elected."""
        return self._set("members.set_stopped", True, False)

    def start(self) -> None:
        self._call("members.set_stopped", self.place, False)

    def _set(self, control: str, value: object, default: object) -> AbstractContextManager[object]:
        def end() -> None:
            with suppress(NotRunning):
                self._call(control, self.place, default)

        self._call(control, self.place, value)
        block = ExitStack()
        block.callback(end)
        return block


def members_of(uri: str, call: Callable[..., Any]) -> list[Member]:
    whole = urlsplit(uri)
    login, at, hosts = whole.netloc.rpartition("@")
    options = "&".join(filter(None, (whole.query, "directConnection=true")))
    own = hosts.split(",")  # a member in another process is not among these
    members = []
    for place, (host, port, _) in enumerate(call("members.describe")):
        address = own[place] if place < len(own) else host
        direct = f"mongodb://{login}{at}{address}/?{options}"
        members.append(Member(place, host, port, direct, call))
    return members
