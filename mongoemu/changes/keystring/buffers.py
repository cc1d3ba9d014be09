"""The two streams of a KeyString: its bytes, which sort, and its type bits, which do not."""

from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

_SHORT_BITS = 127  # bytes of type bits whose count fits the size byte
_SIZE_FLAG = 0x80


def malformed(code: int, problem: str) -> MongoError:
    return MongoError(code, f"KeyString format error: {problem}")


class Writer:
    __slots__ = ("bits", "data")

    def __init__(self) -> None:
        self.data = bytearray()
        self.bits: list[str] = []  # of "0" and "1", in the order of writing

    def type_bits(self) -> bytes | None:
        """The stored form; None if all are zero."""
        bits = "".join(self.bits)
        if "1" not in bits:
            return None
        packed = int(bits[::-1], 2).to_bytes((len(bits) + 7) // 8, "little")
        if len(packed) > _SHORT_BITS:
            return bytes([_SIZE_FLAG]) + len(packed).to_bytes(4, "little") + packed
        if len(packed) == 1 and packed[0] < _SIZE_FLAG:
            return packed
        return bytes([_SIZE_FLAG | len(packed)]) + packed


class Reader:
    __slots__ = ("_bit", "_bits", "data", "depth", "position")

    def __init__(self, data: bytes, type_bits: bytes | None = None) -> None:
        self.data = data
        self.position = 0
        self.depth = 1
        self._bits = _unpack_type_bits(type_bits) if type_bits else b""
        self._bit = 0

    def take(self, count: int) -> bytes:
        start = self.position
        if start + count > len(self.data):
            left = len(self.data) - start
            message = f"Invalid advance ({count}) past end of buffer[{left}] at offset: 0"
            raise MongoError(codes.Overflow, message)
        self.position += count
        return self.data[start : self.position]

    def unsigned(self, size: int, inverted: bool = False) -> int:
        number = int.from_bytes(self.take(size))
        return number ^ (1 << 8 * size) - 1 if inverted else number

    def cstring(self) -> bytes:
        end = self.data.find(0, self.position)
        if end < 0:
            raise malformed(50816, "Failed to find null terminator in string.")
        return self.take(end + 1 - self.position)[:-1]

    def bits(self, count: int) -> str:
        """The next type bits. Where none are stored, all are zero."""
        if not self._bits:
            return "0" * count
        places = range(self._bit, self._bit + count)
        if places.stop > 8 * len(self._bits):
            raise malformed(50615, "Invalid size byte(s).")
        self._bit = places.stop
        return "".join("01"[self._bits[place >> 3] >> (place & 7) & 1] for place in places)


def _unpack_type_bits(stored: bytes) -> bytes:
    reader = Reader(stored)
    first = reader.unsigned(1)
    if first < _SIZE_FLAG:
        return stored[:1] if first else b""
    size = first - _SIZE_FLAG
    if not size:
        size = int.from_bytes(reader.take(4), "little")
        if size <= _SHORT_BITS:
            raise malformed(50910, "Invalid overlong encoding.")
    return reader.take(size)
