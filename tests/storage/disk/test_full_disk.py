"""Each scenario runs in a process that has a small file system of its own."""

import errno
import shutil
import subprocess
import sys
from pathlib import Path

import pymongo
import pytest

from tests.processes import server_process
from tests.storage.disk.test_history import add
from tests.storage.disk.test_restart import opened

OUT_OF_DISK_SPACE = 14031
UNSHARE = ["unshare", "--map-root-user", "--mount"]


def fill_with_documents(collection, size):
    with pytest.raises(pymongo.errors.OperationFailure) as failure:
        while True:
            collection.insert_many({"text": "x" * size} for _ in range(300_000 // size))
    assert failure.value.code == OUT_OF_DISK_SPACE


def fill_with_a_file(disk):
    with pytest.raises(OSError) as failure, open(disk / "filler", "ab", buffering=0) as file:
        while True:
            file.write(bytes(65536))
    assert failure.value.errno == errno.ENOSPC


def filled_by_the_server(disk):
    with opened(disk / "data") as client:
        fill_with_documents(client.db.c, 900)
        client.db.c.drop()
        client.db.d.insert_many({"text": "x" * 900} for _ in range(500))
    with opened(disk / "data") as client:
        assert client.db.list_collection_names() == ["d"]


def filled_by_another_program(disk):
    with opened(disk / "data") as client:
        client.db.kept.insert_one({"n": 0, "text": "x" * 5000})
        add(client.db.kept, 2)
        for _ in range(10):
            client.other.c.insert_many({"text": "x" * 5000} for _ in range(80))
        client.other.c.update_many({}, {"$set": {"n": 1}})
        fill_with_a_file(disk)
        client.drop_database("other")
        add(client.db.kept, 1)
    with opened(disk / "data") as client:
        assert "other" not in client.list_database_names()
        assert client.db.kept.find_one()["n"] == 3


def restarted_after_a_kill(disk):
    with (
        server_process("--dbpath", disk / "data") as killed,
        pymongo.MongoClient(killed.uri) as client,
    ):
        fill_with_documents(client.db.c, 20_000)
        client.db.c.delete_one({})
        count = client.db.c.count_documents({})
    for _ in range(2):
        fill_with_a_file(disk)
        with opened(disk / "data") as client:
            assert client.db.c.count_documents({}) == count
    with opened(disk / "data") as client:
        client.db.c.drop()


@pytest.mark.parametrize(
    "scenario", [filled_by_the_server, filled_by_another_program, restarted_after_a_kill]
)
def test_a_full_disk_still_reads_and_drops(tmp_path, scenario):
    mount = ["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, *mount]).returncode:
        pytest.skip("needs Linux's user namespaces")
    command = [*UNSHARE, sys.executable, "-m", __name__, scenario.__name__, *mount]
    subprocess.run(command, check=True, timeout=300, cwd=Path(__file__).parents[3])


if __name__ == "__main__":
    subprocess.run(sys.argv[2:], check=True)
    globals()[sys.argv[1]](Path(sys.argv[-1]))
