"""The compressors of OP_COMPRESSED. None ever writes more than the size that was announced."""

import zlib

from mongoemu_wire.frames import ProtocolError

COMPRESSORS = {"noop": 0, "snappy": 1, "zlib": 2, "zstd": 3}
_NOOP, _SNAPPY, _ZLIB, _ZSTD = COMPRESSORS.values()
_FASTEST = 1


def compress(compressor: int, data: bytes) -> bytes:
    if compressor == _NOOP:
        return data
    if compressor == _ZLIB:
        return zlib.compress(data, _FASTEST)
    import cramjam

    if compressor == _SNAPPY:
        return bytes(cramjam.snappy.compress_raw(data))
    return bytes(cramjam.zstd.compress(data, _FASTEST))


def decompress(compressor: int, data: bytes, size: int) -> bytes:
    if compressor == _ZLIB:
        data = _inflate(data, size)
    elif compressor in (_SNAPPY, _ZSTD):
        data = _expand(compressor, data, size)
    elif compressor != _NOOP:
        raise ProtocolError(f"unknown compressor {compressor}")
    if len(data) != size:
        raise ProtocolError("the decompressed message does not have the announced size")
    return data


def _inflate(data: bytes, size: int) -> bytes:
    try:
        return zlib.decompressobj().decompress(data, size + 1)
    except zlib.error as error:
        raise ProtocolError(f"cannot decompress the message: {error}") from None


def _expand(compressor: int, data: bytes, size: int) -> bytes:
    import cramjam

    into = (
        cramjam.snappy.decompress_raw_into
        if compressor == _SNAPPY
        else cramjam.zstd.decompress_into
    )
    output = bytearray(size)
    try:
        return bytes(output[: into(data, output)])
    except cramjam.DecompressionError as error:
        raise ProtocolError(f"cannot decompress the message: {error}") from None
