"""Cuts a stream of bytes into frames, however the reads split or join them."""

from io import BytesIO

MAX_MESSAGE_BYTES = 48_000_000
HEADER_BYTES = 16


class ProtocolError(Exception):
    """The peer broke the protocol, and nothing more that it sends can be trusted."""


class FrameReader:
    __slots__ = ("_needed", "_partial", "held")

    def __init__(self) -> None:
        self._partial = BytesIO()  # unlike a list of parts, it needs no long copy in the end
        self.held = 0  # the bytes of a frame that is not complete
        self._needed = 4

    def feed(self, data: bytes) -> list[bytes]:
        """The frames that these bytes complete."""
        if self.held:
            self.held += self._partial.write(data)
            if self.held < self._needed:
                return []
            data = self._partial.getvalue()
            self._partial, self.held = BytesIO(), 0
        elif HEADER_BYTES <= len(data) == int.from_bytes(data[:4], "little") <= MAX_MESSAGE_BYTES:
            return [data]
        frames = []
        start = 0
        while left := len(data) - start:
            needed = 4
            if left >= 4:
                needed = int.from_bytes(data[start : start + 4], "little")
                if not HEADER_BYTES <= needed <= MAX_MESSAGE_BYTES:
                    raise ProtocolError(f"a message of {needed} bytes is out of range")
            if left < needed:
                self.held, self._needed = self._partial.write(data[start:]), needed
                break
            frames.append(data[start : start + needed])
            start += needed
        return frames
