import sqlite3
from contextlib import closing

import pytest

import mongoemu
from tests.compat.client import Client


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_refused_untouched(folder, words):
    before = contents(folder)
    with pytest.raises(mongoemu.StartupError, match=words):
        mongoemu.Server(dbpath=folder).start()
    assert contents(folder) == before


@pytest.fixture
def file(tmp_path):
    with mongoemu.Server(dbpath=tmp_path) as server, Client(server.port) as client:
        client.run({"insert": "c", "documents": [{"text": "precious"} for _ in range(300)]})
    return tmp_path / "mongoemu.sqlite3"


def test_a_second_server(tmp_path):
    with mongoemu.Server(dbpath=tmp_path) as first, Client(first.port) as client:
        client.run({"insert": "c", "documents": [{}]})
        assert_refused_untouched(tmp_path, "in use by another mongoemu")
        assert client.run({"insert": "c", "documents": [{}]})["n"] == 1


def test_the_folder_of_a_real_mongod(tmp_path):
    (tmp_path / "WiredTiger").write_text("WiredTiger\n")
    assert_refused_untouched(tmp_path, "real mongod")


def test_a_newer_format(file):
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 3")
    assert_refused_untouched(file.parent, "format version 3")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: b"not a database" * 400,
        lambda data: data.replace(b"precious", b"precioux"),
        lambda data: data[:8192] + bytes(4096) + data[12288:],
    ],
)
def test_a_damaged_file(file, damage):
    file.write_bytes(damage(file.read_bytes()))
    assert_refused_untouched(file.parent, "is damaged")


@pytest.mark.parametrize("name", ["mongoemu.sqlite3", "mongoemu.sqlite3-wal"])
def test_an_unreadable_file_is_not_called_damaged(file, name):
    unreadable = file.with_name(name)
    unreadable.unlink(missing_ok=True)
    unreadable.mkdir()  # permissions would not stop root
    with pytest.raises(mongoemu.StartupError, match=r"cannot use .*Is a directory"):
        mongoemu.Server(dbpath=file.parent).start()


def test_a_path_that_is_a_file(file):
    with pytest.raises(mongoemu.StartupError, match="cannot use"):
        mongoemu.Server(dbpath=file).start()
