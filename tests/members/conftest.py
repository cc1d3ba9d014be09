from contextlib import ExitStack

import pymongo
import pytest

import mongoemu
from tests.compat.client import Client


@pytest.fixture
def server():
    with mongoemu.Server(members=3) as running:
        yield running


@pytest.fixture
def direct(server):
    """Gives a driver's client of one member."""
    with ExitStack() as clients:
        yield lambda place: clients.enter_context(pymongo.MongoClient(server.members[place].uri))


@pytest.fixture
def connect(server):
    """Gives a bare connection to one member."""
    with ExitStack() as clients:
        yield lambda place: clients.enter_context(Client(server.port + place))
