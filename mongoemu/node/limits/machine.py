"""How much memory this process may have, and how much of that is taken."""

import os
import sys
from contextlib import suppress
from functools import cache

_ASSUMED_BYTES = 8 << 30  # on Windows
_NEARLY_ALL = 0.8
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def numbers_in(path: str) -> list[int]:
    """The numbers in a file. There are none if the file is missing or says `max`."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return list(map(int, file.read().split()))
    return []


@cache
def _limits() -> tuple[int, int]:
    """The limits on address space and on resident memory, in bytes."""
    if sys.platform == "win32":
        return sys.maxsize, _ASSUMED_BYTES
    import resource

    space = resource.getrlimit(resource.RLIMIT_AS)[0]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    container = [limit for path in _CONTAINER_LIMITS for limit in numbers_in(path)]
    return sys.maxsize if space == resource.RLIM_INFINITY else space, min([physical, *container])


def memory_bytes() -> int:
    return min(_limits())


def _taken() -> list[int]:
    """The address space and resident memory in use. Both are 0 except on Linux."""
    pages = numbers_in("/proc/self/statm")[:2]
    return [count * os.sysconf("SC_PAGE_SIZE") for count in pages] or [0, 0]


def resident_bytes() -> int:
    return _taken()[1]


def is_nearly_full(share: float = _NEARLY_ALL) -> bool:
    return any(taken > limit * share for taken, limit in zip(_taken(), _limits()))


def allow_all_open_files() -> None:
    """Raise the limit on open files, one for each connection. Not for a host's process."""
    if sys.platform != "win32":
        import resource

        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with suppress(ValueError, OSError):  # macOS refuses its own "unlimited"
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def open_files() -> int:
    """The most files that the process may have open."""
    return sys.maxsize if sys.platform == "win32" else os.sysconf("SC_OPEN_MAX")
