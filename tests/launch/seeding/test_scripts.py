import re

import pymongo
import pytest

from mongoemu import Server, StartupError
from mongoemu.launch.seeding.shell import runner
from tests.launch.seeding.script_values import STOPPED, STORED, script_of, stored_values


@pytest.fixture
def server_with(tmp_path):
    def make(script):
        (tmp_path / "init.js").write_text(script, "utf-8")
        return Server(load=tmp_path / "init.js")

    return make


def test_values_are_stored_as_mongosh_stores_them(server_with):
    with server_with(script_of(STORED)) as server:
        assert stored_values(server.uri) == STORED


@pytest.mark.parametrize("expression", STOPPED)
def test_a_doubtful_value_stops_the_start_even_if_caught(server_with, expression):
    with pytest.raises(StartupError, match=f"line 2: .*{re.escape(STOPPED[expression])}"):
        server_with(f"try {{ {script_of([expression])} }} catch {{}}").start()


@pytest.mark.parametrize(
    "script",
    [
        "async function main() { await db.c.insertOne({}); await db.c.insertOne({}) } main()",
        "(async () => { const d = await db.getSiblingDB('test'); d.c.insertMany([{}, {}]) })(); 1",
        "[1, 2].forEach(async (a) => { await a; db.c.insertOne({a}) })",
        "db.c.insertOne({}); Promise.resolve().then(() => db.c.insertOne({}))",
        "db = db.getSiblingDB('other')\nconst db = db.getSiblingDB('test')\n"
        "db.c.insertMany([{}, {}])",
        "const config = {}, log = print; function load() { db.c.insertMany([config, config]) }"
        "load(); log(db, db.c, 1n, Symbol(), Object.create(null), globalThis)",
        "try { JSON.parse('{') } catch { db.c.insertMany([{}, {}]) }",
        "#!/usr/bin/env mongosh\r\n'use strict';\r\ndb.c.insertMany([{}, {}]) // the end",
    ],
)
def test_a_script_runs_to_its_end(server_with, script):
    with server_with(script) as server, pymongo.MongoClient(server.uri) as client:
        assert client.test.c.count_documents({}) == 2


@pytest.mark.parametrize(
    ("call", "named"),
    [
        ("db.c.updateOne({}, {})", "db.c.updateOne()"),
        ("db.auth('a', 'b')", "db.auth()"),
        ("db.c.insertOne({}, {session: 1})", "option session"),
        ("rs.status()", "rs.status"),
        ("new Mongo()", "new Mongo()"),
        ("require('child_process')", "require()"),
        ("load('other.js')", "load()"),
        ("fs.readFileSync('a')", "fs.readFileSync"),
        ("setTimeout(print)", "setTimeout()"),
        ("EJSON.parse('{}')", "EJSON.parse"),
        ("process.exit(0)", "process.exit"),
        ("NumberLong(1).add(1)", "Long.add"),
    ],
)
@pytest.mark.parametrize(
    "around", ["try { CALL } catch {}", "(async () => { await 1; CALL })().catch(() => {}); 1"]
)
def test_any_other_call_stops_the_start_and_names_mongosh(server_with, around, call, named):
    with pytest.raises(StartupError, match=f"line 2: .*{re.escape(named)}.*--initdb"):
        server_with("db.c.insertOne({});\n" + around.replace("CALL", call)).start()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("(async () => {\n null.a })(); 1", "line 2: TypeError"),
        ("(async () => { await 1;\n throw new Error('no') })(); 1", "line 2: Error: no"),
        ("(async () => { await 1; throw 'no' })(); 1", "line 1: no"),
        ("Promise.reject(7)", "7"),
        ("new Promise(() => { null.a }); 1", "TypeError"),
        ("new Promise(() => {})", "never settles"),
        ("throw 'no'", "no"),
        ("const a = {}; a.a = a; db.c.insertOne(a)", "contains itself"),
        ("db.c.insertOne({a: db.c})", "db.c is a database or a collection"),
        ("\0", "."),
    ],
)
def test_a_scripts_own_failure_stops_the_start(server_with, script, message):
    with pytest.raises(StartupError, match=message):
        server_with(script).start()


@pytest.mark.parametrize("script", ["for (;;) {}", "(async () => { for (;;) await 1 })()"])
def test_an_endless_script_is_stopped(server_with, monkeypatch, script):
    monkeypatch.setattr(runner, "SCRIPT_SECONDS", 0.05)
    with pytest.raises(StartupError, match="may run for"):
        server_with(script).start()
