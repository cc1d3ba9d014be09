"""The ranges of cluster time in which `$isolated` writes had a collection to themselves.

Nobody else used the collection meanwhile, so a snapshot from the middle of such a range sees all
its writes as if they had happened at its start.
"""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from mongoemu_storage.log.changelog import ChangeLog
from mongoemu_storage.namespaces import Namespace


class Stretch:
    __slots__ = ("end", "namespace", "start")

    def __init__(self, namespace: Namespace, start: int) -> None:
        self.namespace = namespace
        self.start = start
        self.end = math.inf


class Isolations:
    def __init__(self, log: ChangeLog) -> None:
        self._log = log
        self._running: list[Stretch] = []
        self._ended: deque[Stretch] = deque()  # in the order of their ends

    @contextmanager
    def of(self, namespace: Namespace) -> Iterator[None]:
        stretch = Stretch(namespace, self._log.time)
        self._running.append(stretch)
        try:
            yield
        finally:
            self._running.remove(stretch)
            stretch.end = self._log.time
            while self._ended and self._ended[0].end < self._log.floor:
                self._ended.popleft()
            if stretch.end > stretch.start + 1:
                self._ended.append(stretch)

    def around(self, time: int) -> dict[Namespace, Stretch]:
        found = list(self._running)
        for stretch in reversed(self._ended):
            if stretch.end <= time:
                break
            found.append(stretch)
        return {stretch.namespace: stretch for stretch in found if stretch.start < time}
