"""The server's log, in mongod's format: one JSON object a line. `getLog` has the latest lines."""

import os
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from io import FileIO
from typing import Any

from mongoemu.node.settings import Settings, StartupError
from mongoemu_storage.log.clock import Clock

_LINES_KEPT = 1024

Entry = tuple[float, str, int, str, dict[str, Any]]


def _line(entry: Entry) -> str:
    import json

    seconds, component, id, message, attributes = entry
    time = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
    fields = {"t": {"$date": time}, "s": "I", "c": component, "id": id}
    fields["ctx"] = "listener" if component == "NETWORK" else "main"  # mongodb-runner checks it
    fields |= {"msg": message, "attr": attributes} if attributes else {"msg": message}
    return json.dumps(fields, separators=(",", ":"))


class ServerLog:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._entries: deque[Entry] = deque(maxlen=_LINES_KEPT)
        self.lines_written = 0
        self.file: FileIO | None = None

    def open(self) -> None:
        try:
            self._reopen(keep_old=not self._settings.logappend)
        except OSError as error:
            message = f"cannot write the log to {self._settings.logpath}: {error.strerror}"
            raise StartupError(message) from None

    def rotate(self) -> None:
        self._reopen(keep_old=self._settings.logRotate == "rename")
        self.write("CONTROL", 23166, "Log rotation initiated")

    def _reopen(self, keep_old: bool) -> None:
        """With `keep_old`, the file so far is set aside, under a name that ends with the time."""
        if (path := self._settings.logpath) is None:
            return
        if keep_old and os.path.isfile(path) and not os.path.islink(path):  # not /dev/stdout
            now = datetime.fromtimestamp(self._clock.seconds(), UTC)
            if not os.path.exists(old := f"{path}.{now:%Y-%m-%dT%H-%M-%S}"):
                os.rename(path, old)
        file = FileIO(path, "a")
        self.close()
        self.file = file

    def close(self) -> None:
        if self.file is not None:
            self.file.close()
            self.file = None

    def write(self, component: str, id: int, message: str, **attributes: Any) -> None:
        """`component`, `id` and `message` are those of mongod's line for the same event."""
        entry = (self._clock.seconds(), component, id, message, attributes)
        self._entries.append(entry)
        self.lines_written += 1
        if self.file is not None:
            with suppress(OSError):  # a full disk or a closed pipe must not fail commands
                self.file.write(f"{_line(entry)}\n".encode())

    def lines(self) -> list[str]:
        return list(map(_line, self._entries))

    def clear(self) -> None:
        self._entries.clear()
        self.lines_written = 0
