import os
from pathlib import Path

import pymongo
import pytest

from mongoemu.launch import container
from mongoemu.node.settings import StartupError
from mongoemu_storage.disk.folder import FILE_NAME
from tests.processes import server_process

IMAGE = {"MONGOEMU_IMAGE": "entrypoint"}
APP = {"MONGODB_USERNAME": "app", "MONGODB_PASSWORD": "pw", "MONGODB_DATABASE": "shop"}
BITNAMI = {"MONGODB_ROOT_PASSWORD": "secret"}


@pytest.fixture
def options_of(monkeypatch, tmp_path):
    def options_of(variables, mounts="", **given):
        (tmp_path / "mounts").write_text(mounts)
        monkeypatch.setattr(container, "_MOUNTS", tmp_path / "mounts")
        monkeypatch.setattr(os, "environ", variables)
        return container.with_environment(given)

    return options_of


@pytest.mark.parametrize(
    "variables",
    [{"MONGODB_INITDB_ROOT_USERNAME": "root", "MONGODB_INITDB_ROOT_PASSWORD": "secret"}, BITNAMI],
)
def test_the_root_password_of_other_images_is_required(variables):
    with server_process(env=os.environ | variables) as process:
        with pymongo.MongoClient(process.uri, username="root", password="secret") as client:
            client.shop.items.insert_one({})
        with pymongo.MongoClient(process.uri) as client, pytest.raises(Exception, match="requires"):
            client.shop.items.find_one()


def test_bitnamis_users_may_write_to_their_own_databases():
    extra = {"USERNAMES": "a,b", "PASSWORDS": "1,2", "DATABASES": "x;y"}
    variables = BITNAMI | APP | {f"MONGODB_EXTRA_{name}": text for name, text in extra.items()}
    with server_process(env=os.environ | variables) as process:
        for name, password, db in (("app", "pw", "shop"), ("b", "2", "y")):
            login = {"username": name, "password": password, "authSource": db}
            with pymongo.MongoClient(process.uri, **login) as client:
                client[db].items.insert_one({})
                with pytest.raises(Exception, match="not authorized"):
                    client.x.items.find_one()


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"MONGODB_METRICS_PASSWORD": "a"}, "MONGODB_METRICS_PASSWORD"),
        ({"MONGODB_DISABLE_JAVASCRIPT": "Yes"}, "MONGODB_DISABLE_JAVASCRIPT"),
        ({"MONGODB_REPLICA_SET_MODE": "secondary"}, "MONGODB_REPLICA_SET_MODE=secondary"),
        ({"MONGODB_PASSWORD": "a"}, "MONGODB_USERNAME"),
        ({"MONGODB_EXTRA_FLAGS": "--ldapServers a"}, "MONGODB_EXTRA_FLAGS: --ldapServers"),
        ({"MONGO_INITDB_ROOT_PASSWORD": "a", "MONGODB_INITDB_ROOT_PASSWORD": "b"}, "differ"),
    ],
)
def test_a_variable_that_cannot_be_honoured_is_named(options_of, variables, message):
    with pytest.raises(StartupError, match=message):
        options_of(BITNAMI | variables)


def test_an_applications_own_variables_make_no_user(options_of):
    assert "users" not in options_of(APP)
    assert "users" not in options_of(APP | IMAGE | {"MONGO_INITDB_DATABASE": "shop"})
    assert options_of(APP | IMAGE)["users"] == [("app", "pw", "shop")]


def test_bitnamis_primary_is_a_replica_set(options_of):
    variables = {"MONGODB_REPLICA_SET_MODE": "primary", "MONGODB_ADVERTISED_HOSTNAME": "db"}
    options = options_of(IMAGE | variables | {"MONGODB_PORT_NUMBER": "5"})
    assert [options[name] for name in ("replSet", "advertise", "port")] == ["replicaset", "db:5", 5]


@pytest.fixture
def folder(monkeypatch, tmp_path):
    """Stands for /data/db."""
    monkeypatch.setattr(container, "_DATA_FOLDER", str(tmp_path))
    return str(tmp_path)


def test_a_script_that_starts_mongod_twice_keeps_its_data(options_of, folder, monkeypatch):
    mongod = {"MONGOEMU_IMAGE": "mongod"}
    monkeypatch.setattr(os, "getpid", lambda: 2)
    assert options_of(mongod)["dbpath"] == folder
    monkeypatch.setattr(os, "getpid", lambda: 1)
    assert options_of(mongod)["dbpath"] is options_of(IMAGE)["dbpath"] is None
    Path(folder, FILE_NAME).touch()
    assert options_of(mongod)["dbpath"] == options_of(IMAGE)["dbpath"] == folder


def test_the_image_listens_everywhere_and_keeps_data_on_a_volume(options_of, folder):
    volume = f"/dev/sda {folder} ext4 rw 0 0"
    assert options_of(IMAGE)["bind_ip"] == "*"
    assert options_of(IMAGE, bind_ip="localhost")["bind_ip"] == "localhost"
    assert options_of(IMAGE, volume)["dbpath"] == folder
    assert options_of(IMAGE, volume.replace("ext4", "tmpfs"))["dbpath"] is None
    assert options_of({"MONGOEMU_IMAGE": "mongod"}, volume)["dbpath"] == folder
    assert "bind_ip" not in options_of({"MONGOEMU_IMAGE": "mongod"})
    assert options_of({}, volume).keys().isdisjoint({"bind_ip", "dbpath"})


def test_the_default_init_folder_need_not_exist(options_of, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "INIT_FOLDER", folder := tmp_path / "initdb.d")
    assert options_of({})["initdb"] is None
    folder.mkdir()
    (folder / "seed.js").touch()
    assert options_of({})["initdb"] == folder
