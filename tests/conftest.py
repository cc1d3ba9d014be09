import pymongo
import pytest

import mongoemu
from tests.compat.client import Client


@pytest.fixture
def server():
    with mongoemu.Server() as running:
        yield running


@pytest.fixture
def client(server):
    with pymongo.MongoClient(server.uri) as connected:
        yield connected


@pytest.fixture
def bare(server):
    """A connection that sends commands exactly as they are written."""
    with Client(server.port) as connected:
        yield connected
