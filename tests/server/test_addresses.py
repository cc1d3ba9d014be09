import socket
import stat
import tempfile
from pathlib import Path
from urllib.parse import quote

import pymongo
import pytest

from mongoemu import Server, StartupError


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="this machine has no ::1")


@pytest.fixture
def folder():
    """A socket's path may have only about 100 bytes."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def takes_a_transaction(uri):
    with pymongo.MongoClient(uri) as client, client.start_session() as session:
        with session.start_transaction():
            inserted = client.shop.items.insert_one({}, session=session).inserted_id
        return client.shop.items.find_one(inserted) is not None


@pytest.mark.parametrize(
    "bind_ip",
    [
        *("localhost,127.0.0.1", "localhost, 127.0.0.1,", "*", "127.0.0.1,0.0.0.0"),
        *(pytest.param(form, marks=needs_ipv6) for form in ("::1", "::", "::,0.0.0.0")),
    ],
)
def test_the_uri_connects(bind_ip):
    with Server(bind_ip=bind_ip) as server:
        assert takes_a_transaction(server.uri)


@needs_ipv6
def test_ipv6_adds_the_addresses_of_names():
    with Server(ipv6=True) as server:
        assert takes_a_transaction(f"mongodb://[::1]:{server.port}/?directConnection=true")
        assert takes_a_transaction(server.uri)


def test_a_set_is_named_without_its_seed_list():
    with Server(replSet="shop/localhost:27017") as server:
        assert takes_a_transaction(f"{server.uri}/?replicaSet=shop")


def test_the_usual_socket_is_private_and_local_and_goes_with_the_server(folder):
    with Server(unixSocketPrefix=folder, auth=True) as server:
        path = folder / f"mongodb-{server.port}.sock"
        assert stat.S_IMODE(path.stat().st_mode) == 0o700
        with pymongo.MongoClient(f"mongodb://{quote(str(path), '')}", directConnection=True) as own:
            assert own.admin.command("createUser", "first", pwd="secret", roles=["root"])["ok"]
    assert not path.exists()


def test_a_killed_servers_socket_is_replaced_but_no_other_file(folder):
    path = str(folder / "db.sock")
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(path)
    with Server(bind_ip=path) as server:
        with pytest.raises(StartupError, match="already in use"):
            Server(bind_ip=path).start()
        assert takes_a_transaction(server.uri)
    Path(path).write_text("mine")
    with pytest.raises(StartupError, match="already in use"):
        Server(bind_ip=path).start()
    assert Path(path).read_text() == "mine"
