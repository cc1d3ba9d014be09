"""MongoDB's wire protocol: bytes in, messages out, and back. No I/O."""

from mongoemu_wire.compression import COMPRESSORS
from mongoemu_wire.frames import MAX_MESSAGE_BYTES, FrameReader, ProtocolError
from mongoemu_wire.messages import Request, encode_reply, parse_request

__all__ = [
    "COMPRESSORS",
    "MAX_MESSAGE_BYTES",
    "FrameReader",
    "ProtocolError",
    "Request",
    "encode_reply",
    "parse_request",
]
