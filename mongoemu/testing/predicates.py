"""A fault's `where` runs in the caller's process, on a thread that takes the server's questions."""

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

    def offer(self, host: Host, function: Predicate) -> tuple[int, int]:
        """The name by which the server asks for it."""
        if not callable(function):
            raise TypeError(f"where must be a function of the command, not {function!r}")
        process = os.getpid()
        if self._served != (host, process):
            self._served = host, process
            arguments = (host, process)
            threading.Thread(
                target=self._answer, args=arguments, name="mongoemu-where", daemon=True
            ).start()
        self._functions[id(function)] = function
        return process, id(function)

    def _answer(self, host: Host, process: int) -> None:
        answer: bool | str | None = None
        with suppress(NotRunning):
            while True:
                number, command = host.call("faults.questions.next_question", process, answer)
                try:
                    answer = bool(self._functions[number](command))
                except BaseException as error:  # pytest's own outcomes are no `Exception`s
                    answer = repr(error)
