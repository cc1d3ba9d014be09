import pymongo
import pytest

from tests.interop.clients import MONGOD
from tests.mongod import running_mongod
from tests.processes import server_process


@pytest.fixture(scope="session")
def _mongod_port():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MONGOD", str(MONGOD))
        with running_mongod("--wiredTigerCacheSizeGB", "0.25") as (port, _):
            yield port


@pytest.fixture
def mongod(_mongod_port):
    """The URI of a real mongod, which is emptied afterwards."""
    uri = f"mongodb://127.0.0.1:{_mongod_port}"
    yield uri
    with pymongo.MongoClient(uri) as client:
        for name in set(client.list_database_names()) - {"admin", "config", "local"}:
            client.drop_database(name)


@pytest.fixture
def emulator():
    with server_process() as process:
        yield process.uri


@pytest.fixture
def router():
    with server_process("--topology", "router") as process:
        yield process.uri
