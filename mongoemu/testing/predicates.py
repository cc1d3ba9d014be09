"""Runs faults' `where` functions in the test's process, on a thread that the server asks."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mongoemu.testing.hosts import Host, NotRunning

Predicate = Callable[[dict[str, Any]], object]


class Predicates:
    def __init__(self) -> None:
        self._served: tuple[Host, int] | None = None  # a fork or a restart needs a new thread
        self._functions: dict[int, Predicate] = {}

    def register(self, host: Host, function: Predicate) -> tuple[int, int]:
        """Returns the key under which the server asks for this function."""
        process = os.getpid()
        if self._served != (host, process):
            self._served = host, process
            threading.Thread(target=self._answer, args=self._served, daemon=True).start()
        self._functions[id(function)] = function
        return process, id(function)

    def _answer(self, host: Host, process: int) -> None:
        answer: bool | str | None = None
        with suppress(NotRunning):
            while True:
                number, command = host.call("faults.questions.next_question", process, answer)
                try:
                    answer = bool(self._functions[number](command))
                except BaseException as error:  # such as `pytest.fail` raises
                    answer = repr(error)
