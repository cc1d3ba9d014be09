import os
import subprocess
import sys

import pymongo
import pytest

import mongoemu
from tests.processes import server_process


@pytest.mark.parametrize(
    ("flags", "variables", "message"),
    [
        (["--shardsvr"], {}, "--shardsvr is not supported"),
        (["mongod", "--configsvr"], {}, "--configsvr is not supported"),
        (["--tlsMode", "requireTLS"], {}, "needs --tlsCertificateKeyFile"),
        ([], {"MONGO_INITDB_ROOT_USERNAME": "a"}, "set both"),
        ([], {"MONGO_INITDB_ROOT_PASSWORD": "a", "MONGO_INITDB_ROOT_PASSWORD_FILE": "a"}, "one of"),
    ],
)
def test_what_cannot_be_honoured_is_refused_in_one_line(flags, variables, message):
    command = [sys.executable, "-m", "mongoemu", "--port", "0", *flags]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_the_official_images_command_and_variables_work(tmp_path):
    (tmp_path / "password").write_text("secret\n")
    (tmp_path / "items.json").write_text('{"_id": 1}')
    environment = os.environ | {
        "MONGO_INITDB_ROOT_USERNAME": "root",
        "MONGO_INITDB_ROOT_PASSWORD_FILE": str(tmp_path / "password"),
        "MONGO_INITDB_DATABASE": "shop",
    }
    flags = ["mongod", "--replSet", "rs", "--quiet", "--wiredTigerCacheSizeGB=1"]
    load = ["--load", tmp_path / "items.json"]
    with server_process(*flags, *load, env=environment, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().endswith("here: --quiet, --wiredTigerCacheSizeGB\n")
        assert "secret" not in process.uri
        with pymongo.MongoClient(process.uri, username="root", password="secret") as client:
            assert client.shop.items.find_one() == {"_id": 1}
        with pymongo.MongoClient(process.uri) as client, pytest.raises(Exception, match="requires"):
            client.shop.items.find_one()


def test_keywords_are_taken_as_flags_are(capsys):
    mongoemu.Server(wiredTigerCacheSizeGB=1)
    assert "no effect here: --wiredTigerCacheSizeGB" in capsys.readouterr().err
    with pytest.raises(mongoemu.StartupError, match="shardsvr"):
        mongoemu.Server(shardsvr=True)
