"""Messages between a child process and its parent: pickles with a length prefix."""

import pickle
from typing import Any

READY = b"mongoemu's child says: "  # starts the line with the address, or the start-up error
SPARE = "spare"  # the argument of a child that is started early, and can preload modules
RECEIVE_BYTES = 1 << 16
_LENGTH_BYTES = 8


def encode(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(_LENGTH_BYTES) + data


class Decoder:
    def __init__(self) -> None:
        self._held = bytearray()

    def feed(self, data: bytes | bytearray) -> list[Any]:
        """Take more bytes, and return the messages that they complete."""
        held, messages = self._held, []
        held += data
        while len(held) >= (end := _LENGTH_BYTES + int.from_bytes(held[:_LENGTH_BYTES])):
            messages.append(pickle.loads(held[_LENGTH_BYTES:end]))
            del held[:end]
        return messages
