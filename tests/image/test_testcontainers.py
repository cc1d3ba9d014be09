"""What each Testcontainers module sets, waits for and executes, by its source of summer 2026."""

import re

import pytest

from tests.image.engines import Process

ROOT = {"MONGO_INITDB_ROOT_USERNAME": "user", "MONGO_INITDB_ROOT_PASSWORD": "secret"}
LOGIN = ["--username", "user", "--password", "secret"]
UNTIL_PRIMARY = "while (db.runCommand({isMaster: 1}).ismaster == false) sleep(100)"


def listening_lines(mongo):
    return len(re.findall("Waiting for connections", mongo.logs))


def assert_usable(mongo, env, options):
    """From outside, with the URI that the module gives, and a login if it has set one."""
    uri = f"mongodb://{'user:secret@' * bool(env)}{mongo.host}:27017/?{options}"
    script = """const session = db.getMongo().startSession();
        session.withTransaction(async () => session.getDatabase("shop").c.insertOne({}));
        print(db.getSiblingDB("shop").c.countDocuments())"""
    assert mongo.beside("mongosh", uri, "--quiet", "--eval", script).stdout.split() == ["1"]


def test_java(mongo):
    mongo.start("--replSet", "docker-rs").until(lambda: listening_lines(mongo))
    reused = "if (db.adminCommand({replSetGetStatus: 1}).myState != 1) quit(900)"
    for script in ("rs.initiate();", UNTIL_PRIMARY, reused):
        mongo.exec("mongosh", "mongo", "--eval", script)
    assert_usable(mongo, {}, "directConnection=true")


@pytest.mark.parametrize(
    ("env", "shell", "initiate"),
    [
        ({}, ["mongo", "admin"], "try { rs.initiate() } catch (e) {}"),
        (ROOT, ["mongosh", *LOGIN], "try { rs.status() } catch (e) { rs.initiate() }"),
    ],
    ids=["a tag that is no version", "a tag from 5.0.0 on, with a login"],
)
def test_node(mongo, env, shell, initiate):
    (mongo.scratch / "key").write_text("1111111111")
    key = ["--keyFile", f"{mongo.tmp}/key"] if env else []
    mongo.start("--replSet", "rs0", *key, env=env)
    mongo.until_passes(*shell, "--quiet", "--eval", f"{initiate}; {UNTIL_PRIMARY}")
    assert_usable(mongo, env, "directConnection=true")


def test_python(mongo):
    mongo.start(env=ROOT | {"MONGO_DB": "test"}).until(lambda: listening_lines(mongo))
    assert_usable(mongo, ROOT, "")


# What the module's own entry point needs of the image.
GO_ENTRY_POINT = """#!/bin/bash -e
openssl rand -base64 756 >/tmp/key
chown "$(grep mongo /etc/passwd | cut -d: -f1,5)" /tmp/key
exec $(find /usr/local/bin -name 'docker-entrypoint.*') "$@"
"""


@pytest.mark.parametrize("env", [{}, ROOT], ids=["open", "with a login"])
def test_go(mongo, env):
    (mongo.scratch / "entry").write_text(GO_ENTRY_POINT)
    (mongo.scratch / "entry").chmod(0o755)
    key = ["--keyFile", "/tmp/key"] if env else []
    entrypoint = "/tmp/entry" if env and not isinstance(mongo, Process) else None
    mongo.start("--replSet", "rs", *key, env=env, entrypoint=entrypoint)
    mongo.until(lambda: listening_lines(mongo))
    shell = ["mongosh", *(LOGIN if env else []), "--quiet", "--eval"]
    member = f"{{_id: 0, host: '{mongo.address}:27017'}}"
    mongo.exec(*shell, f"rs.initiate({{_id: 'rs', members: [{member}]}})")
    mongo.exec(*shell, "rs.status().ok")
    assert_usable(mongo, env, "replicaSet=rs")


@pytest.mark.parametrize(("env", "lines"), [({}, 1), (ROOT, 2)], ids=["open", "with a login"])
def test_dotnet(mongo, env, lines):
    mongo.start(env=env).until(lambda: listening_lines(mongo) == lines)
    assert_usable(mongo, env, "directConnection=true")
    assert listening_lines(mongo) == lines


def test_dotnet_with_a_replica_set(mongo, init_folder):
    key = f"{mongo.tmp}/key"
    mounts = init_folder({"01-key.sh": f"#!/bin/bash\nopenssl rand -base64 32 >{key}\n"})
    mongo.start("--replSet", "rs0", "--keyFile", key, "--bind_ip_all", env=ROOT, mounts=mounts)
    mongo.until(lambda: listening_lines(mongo) == 2).exec("which", "mongosh")
    for condition in (
        "db.runCommand({hello: 1}).isWritablePrimary",
        "rs.initiate({_id: 'rs0', members: [{_id: 0, host: '127.0.0.1:27017'}]}).ok === 1",
    ):
        (mongo.scratch / "step.js").write_text(f"quit({condition} ? 0 : 1)")
        mongo.exec("mongosh", *LOGIN, "--quiet", "--eval", f"load('{mongo.tmp}/step.js')")
    assert_usable(mongo, ROOT, "directConnection=true")
    assert listening_lines(mongo) == 2
