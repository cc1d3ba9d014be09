"""The source of all time in a server."""

import time


class Clock:
    """Real time for deadlines, and a wall clock that a test may move."""

    # Class attributes, which freezegun leaves alone.
    monotonic = staticmethod(time.monotonic)
    _real_seconds = staticmethod(time.time)

    def __init__(self) -> None:
        self.offset = 0.0

    def seconds(self) -> float:
        return self._real_seconds() + self.offset

    def millis(self) -> int:
        return int((self._real_seconds() + self.offset) * 1000)
