"""What passes between a child and its parent: pickles, each behind its length."""

import pickle
from typing import Any

READY = b"mongoemu's child says: "  # begins the line in which it reports how its start went
SPARE = "spare"  # the argument of a child that has time before its settings come
RECEIVE_BYTES = 1 << 16
_LENGTH_BYTES = 8


def encode(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(_LENGTH_BYTES) + data


class Decoder:
    def __init__(self) -> None:
        self._held = bytearray()

    def feed(self, data: bytes | bytearray) -> list[Any]:
        """The messages that are now whole."""
        held, messages = self._held, []
        held += data
        while len(held) >= (end := _LENGTH_BYTES + int.from_bytes(held[:_LENGTH_BYTES])):
            messages.append(pickle.loads(held[_LENGTH_BYTES:end]))
            del held[:end]
        return messages
