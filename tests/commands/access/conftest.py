from contextlib import ExitStack
from functools import cache

import pytest
from scramp import ScramClient

import mongoemu
from tests.compat.client import Client


def log_in(connection, user, password="secret", db="admin"):
    """SCRAM-SHA-256 with its closing empty step, which drivers skip."""
    scram = ScramClient(["SCRAM-SHA-256"], user, password)
    start = {"saslStart": 1, "mechanism": "SCRAM-SHA-256"}
    reply = connection.run({**start, "payload": scram.get_client_first().encode()}, db)
    scram.set_server_first(reply["payload"].decode())
    for payload in (scram.get_client_final().encode(), b""):
        reply = connection.run({"saslContinue": 1, "conversationId": 1, "payload": payload}, db)
        if not reply["ok"]:
            break
    return reply


class Guarded:
    """A server with --auth, and bare connections to it."""

    log_in = staticmethod(log_in)

    def __init__(self, server, connections):
        self.server = server
        self._connections = connections
        self.root = self.connect("root")
        self.with_roles = cache(self._with_roles)

    def connect(self, user=None):
        connection = self._connections.enter_context(Client(self.server.port))
        assert user is None or log_in(connection, user)["done"]
        return connection

    def add_user(self, name, *roles):
        """Roles are written `role@db`."""
        roles = [dict(zip(("role", "db"), role.split("@"))) for role in roles]
        user = {"createUser": name, "pwd": "secret", "roles": roles}
        assert self.root.run({**user, "mechanisms": ["SCRAM-SHA-256"]}, "admin")["ok"]
        return self.connect(name)

    def _with_roles(self, *roles):
        return self.add_user(" ".join(("with", *roles)), *roles)


@pytest.fixture(scope="module")
def guarded():
    with mongoemu.Server(root_username="root", root_password="secret") as server, ExitStack() as s:
        yield Guarded(server, s)
