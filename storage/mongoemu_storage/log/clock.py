"""The source of all time in a server. A host process that freezes its own time changes nothing."""

import sys
from collections.abc import Callable
from importlib.machinery import BuiltinImporter
from importlib.util import module_from_spec

# freezegun replaces the functions of the shared `time` module, so this is a copy of its own.
_spec = BuiltinImporter.find_spec("time")
assert _spec is not None
_time = module_from_spec(_spec)

_LEAST_JUMP_SECONDS = 0.5  # a smaller jump may be only a thread switch between two readings


def _system_seconds() -> float:
    """The real time, even under time-machine, which patches the copied `time.time` too."""
    machine = sys.modules.get("time_machine")
    travelling = machine is not None and machine.escape_hatch.is_travelling()
    seconds: float = (machine.escape_hatch.time if machine and travelling else _time).time()
    return seconds


class Clock:
    """Real time for deadlines, and a wall clock that a test may move."""

    monotonic: Callable[[], float] = staticmethod(_time.monotonic)

    def __init__(self) -> None:
        self.offset = 0.0
        self._epoch = _system_seconds() - self.monotonic()

    def seconds(self) -> float:
        return self.monotonic() + self._epoch + self.offset

    def millis(self) -> int:
        return int((self.monotonic() + self._epoch + self.offset) * 1000)

    def follow_system(self) -> None:
        """Catch up after the machine has slept, or its clock has been set."""
        # Under time-machine, a second thread cannot read it safely.
        if "time_machine" not in sys.modules:
            epoch = _time.time() - self.monotonic()
            if abs(epoch - self._epoch) > _LEAST_JUMP_SECONDS:
                self._epoch = epoch
