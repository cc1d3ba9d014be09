"""Asks a test's process whether a fault's `where` function matches a command."""

import math
from collections import defaultdict

import trio

from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document


class _Question:
    answer: bool | str | None = None  # a string is the function's exception

    def __init__(self, function: int, command: Document) -> None:
        self.asked = function, command
        self.answered = trio.Event()


class _Queue:
    current: _Question | None = None

    def __init__(self) -> None:
        self.entry, self.exit = trio.open_memory_channel[_Question](math.inf)


def _queues(node: Node) -> defaultdict[int, _Queue]:
    """The pending questions, by the process that answers them."""
    return defaultdict(_Queue)


async def ask(operation: Operation, process: int, function: int) -> bool:
    question = _Question(function, operation.body)
    operation.node.part(_queues)[process].entry.send_nowait(question)
    await operation.wait(question.answered)
    if isinstance(question.answer, str):
        raise MongoError(codes.InternalError, f"the fault's `where` raised {question.answer}")
    return bool(question.answer)


async def next_question(
    node: Node, process: int, last_answer: bool | str | None
) -> tuple[int, Document]:
    queue = node.part(_queues)[process]
    if queue.current is not None:
        queue.current.answer = last_answer
        queue.current.answered.set()
    queue.current = await queue.exit.receive()
    return queue.current.asked
