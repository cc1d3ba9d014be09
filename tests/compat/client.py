"""A bare OP_MSG client. Unlike a driver it adds nothing to commands and loses no BSON type."""

import socket
import struct

from mongoemu_storage.values import codec


class Client:
    def __init__(self, port, timeout=60):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.socket.makefile("rb")

    def send(self, command, db="test", flags=0):
        body = struct.pack("<IB", flags, 0) + codec.encode(
            {**command, "$db": command.get("$db", db)}
        )
        self.socket.sendall(struct.pack("<4i", 16 + len(body), 1, 0, 2013) + body)

    def receive(self):
        size = int.from_bytes(self.reader.read(4), "little")
        if not size:
            raise ConnectionError("the server closed the connection")
        return codec.decode(self.reader.read(size - 4)[17:])

    def run(self, command, db="test"):
        self.send(command, db)
        return self.receive()

    def close(self):
        self.reader.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
