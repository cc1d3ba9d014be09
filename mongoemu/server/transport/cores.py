"""Whether the machine has an idle CPU core. This is known only on Linux."""

import os
from contextlib import suppress

from mongoemu.node.limits.machine import numbers_in

_LOAD = "/proc/loadavg"  # as in "0.20 0.18 0.12 1/80 11206", where one of 80 threads can run
_HAS_HYPERTHREADS = "/sys/devices/system/cpu/smt/active"
_QUOTAS = (  # microseconds of CPU time, then the period that they are for
    ("/sys/fs/cgroup/cpu.max",),
    ("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "/sys/fs/cgroup/cpu/cpu.cfs_period_us"),
)


def _usable_cores() -> int:
    """The physical cores available, without hyperthreads and within a container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) // (2 if numbers_in(_HAS_HYPERTHREADS) == [1] else 1)
    quotas = [[number for path in paths for number in numbers_in(path)] for paths in _QUOTAS]
    return min([cores, *(quota[0] // quota[1] for quota in quotas if quota and quota[0] > 0)])


class Cores:
    def __init__(self) -> None:
        self._load: int | None = None
        with suppress(OSError, AttributeError):
            self._count = _usable_cores()
            self._load = os.open(_LOAD, os.O_RDONLY)

    def are_enough(self) -> bool:
        """Whether each thread that can run at this instant, the caller too, has its own core."""
        if self._load is None:
            return False
        runnable = int(os.pread(self._load, 64, 0).split()[3].partition(b"/")[0])
        return 0 < runnable <= self._count  # a sandbox such as gVisor always says 0

    def close(self) -> None:
        if self._load is not None:
            os.close(self._load)
            self._load = None
