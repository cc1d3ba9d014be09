"""MongoDB's wire protocol: bytes in, messages out, and back. No I/O."""
