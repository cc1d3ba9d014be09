import gzip
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime

import bson
import pymongo
import pytest

import mongoemu


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder


@contextmanager
def loaded(path, **options):
    with mongoemu.Server(load=path, **options) as server, pymongo.MongoClient(server.uri) as client:
        yield client


@pytest.mark.parametrize(
    "text",
    [
        '[{"_id": 1}, {"_id": 2}]',
        '{"_id": 1}\n{"_id": 2}\n',
        '\ufeff\r\n{\r\n "_id": 1\r\n}\r\n\r\n{"_id": 2}',
    ],
)
def test_json_is_an_array_or_one_document_after_another(tmp_path, text):
    with loaded(write(tmp_path, {"a.json": text, "shop/b.jsonl.gz": text})) as client:
        assert list(client.test.a.find()) == list(client.shop.b.find()) == [{"_id": 1}, {"_id": 2}]


def test_extended_json_keeps_its_types(tmp_path):
    values = {
        "int": 1,
        "double": 1.0,
        "long": {"$numberLong": "1"},
        "decimal": {"$numberDecimal": "1.0"},
        "date": {"$date": "2024-05-06T09:08:07.029+02:00"},
        "objectId": {"$oid": "5f156b3f0de1faaef1b3df83"},
        "symbol": {"$symbol": "s"},
        "undefined": {"$undefined": True},
        "object": {"$ref": "c", "$id": 1},
    }
    with loaded(write(tmp_path, {"c.json": json.dumps(values)})) as client:
        types = {"_id": 0, **{name: {"$type": f"${name}"} for name in values}}
        assert client.test.c.find_one({}, types) == {name: name for name in values}
        assert client.test.c.find_one()["date"] == datetime(2024, 5, 6, 7, 8, 7, 29000)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.json", '[{"a": 1},\n {"a": }]', "c.json, line 2: Expecting value"),
        ("c.json", '[{"a": 1},\n{"a": 2}', "line 2: expected ',' or ']'"),
        ("c.json", "{}\n// note", "line 2: JSON has no comments"),
        ("c.json", '{"a": 1,}', "line 1: JSON allows no comma|trailing comma"),
        ("c.json", '{"a": ObjectId("5f156b3f0de1faaef1b3df83")}', "line 1: this is shell syntax"),
        ("c.json", "{}\n5", "line 2: expected a document"),
        ("c.json", '{}\n\n{"a": {"$oid": "x"}}', r"line 3: 'x' is not a valid \$oid"),
        ("c.json", '{"a": 1, "a": 2}', "line 1: the field 'a' is given twice"),
        ("c.json", '{"a": 9223372036854775808}', "does not fit in 64 bits"),
        ("c.json", '{"_id": 1}\n{"_id": 2}\n{"_id": 1}', "line 3: E11000"),
        ("c.json", '{}\n{"a\\u0000": 1}', "line 2"),
        ("c.json", b'{}\n{"a": "\xe9"}', "line 2: it is not UTF-8"),
        ("c.json", '{"a":' * 50_000, "line 1: the document is nested too deeply"),
        ("db/c.bson", bson.encode({}) + b"\x20\0\0\0", "c.bson, document 2: the file is cut short"),
        ("db/c.bson", bson.encode({}) + b"\6\0\0\0\x55\0", "c.bson, document 2"),
        ("db/c.metadata.json", '{"indexes": 5}', "line 1: BSON field 'metadata.indexes'"),
        ("init.sh", "true", "init.sh: --load does not run shell scripts"),
        ("init.js", "\ndb.c.updateOne({}, {})", r"line 2: .* db\.c\.updateOne\(\)"),
        ("init.js", "db.dropDatabase()", r"line 1: .* db\.dropDatabase\(\)"),
        ("init.js", "rs.initiate()", r"rs\.initiate"),
        ("init.js", "\n\na b", "line 3: SyntaxError"),
        ("init.js", "db.c.insertOne({_id: 1})\ndb.c.insertOne({_id: 1})", "line 2: E11000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, name, content, message):
    with pytest.raises(mongoemu.StartupError, match=message):
        mongoemu.Server(load=write(tmp_path, {name: content})).start()


@pytest.mark.parametrize("packed", ["", ".gz"])
def test_a_dump_brings_options_indexes_and_views(tmp_path, packed):
    index = {"v": 2, "key": {"a": 1}, "name": "a_1", "unique": True}
    options = {"validator": {"a": {"$regex": "^x", "$ne": "xy"}}}
    files = {
        "prelude.json": '{"ServerVersion": "8.0.23", "ToolVersion": "100.13.0"}',
        "shop/a%2Fb.bson": bson.encode({"_id": 1, "a": "older than the validator"}),
        "shop/a%2Fb.metadata.json": json.dumps({"options": options, "indexes": [index]}),
        "shop/view.metadata.json": '{"options": {"viewOn": "a/b", "pipeline": []}}',
    }
    with loaded(write(tmp_path, {name + packed: data for name, data in files.items()})) as client:
        assert client.shop["a/b"].options() == options
        assert list(client.shop["a/b"].list_indexes())[1] == index
        assert client.shop.view.distinct("_id") == [1]
        assert "test" not in client.list_database_names()


def test_a_dump_brings_a_time_series_in_its_buckets(tmp_path):
    bound = {"t": datetime(2020, 1, 1)}
    control = {"version": 1, "min": bound, "max": bound}
    bucket = {"_id": bson.ObjectId(), "control": control, "data": {"t": {"0": bound["t"]}}}
    files = {
        "shop/c.metadata.json": '{"options": {"timeseries": {"timeField": "t"}}}',
        "shop/system.buckets.c.bson": bson.encode(bucket),
    }
    with loaded(write(tmp_path, files)) as client:
        assert list(client.shop.c.find()) == [bound]


def test_measurements_load_without_buckets_too(tmp_path):
    measurement = {"t": datetime(2020, 1, 1)}
    files = {
        "shop/c.metadata.json": '{"options": {"timeseries": {"timeField": "t"}}}',
        "shop/c.bson": bson.encode(measurement),
    }
    with loaded(write(tmp_path, files)) as client:
        assert list(client.shop.c.find({}, {"_id": 0})) == [measurement]


def test_a_dumped_index_does_not_take_on_its_collections_collation(tmp_path):
    index = {"v": 2, "key": {"a": 1}, "name": "a_1"}
    metadata = {"options": {"collation": {"locale": "fr"}}, "indexes": [index]}
    with loaded(write(tmp_path, {"shop/c.metadata.json": json.dumps(metadata)})) as client:
        assert list(client.shop.c.list_indexes())[1] == index


def test_an_init_script_makes_users_collections_indexes_and_documents(tmp_path, monkeypatch):
    monkeypatch.setenv("APP_PASSWORD", "secret")
    script = """
        db.createUser({user: "app", pwd: process.env.APP_PASSWORD, roles: ["read"]});
        db = db.getSiblingDB("other");
        db.createCollection("log", {capped: true, size: 4096});
        db.items.createIndex({a: 1, b: -1}, {unique: true});
        const {insertedId} = db.owners.insertOne({name: "Ann"});
        db.items.insertMany([{a: 1, b: 1.5, c: NumberLong(2), d: new Date(0), e: insertedId}]);
    """
    with loaded(write(tmp_path, {"init.js": script}), load_database="shop") as client:
        item = client.other.items.find_one({}, {"_id": 0})
        assert item.pop("e") == client.other.owners.find_one()["_id"]
        assert list(map(type, item.values())) == [int, float, bson.Int64, datetime]
        assert client.other.items.index_information()["a_1_b_-1"]["unique"]
        assert client.other.log.options()["capped"]
        assert client.admin.system.users.distinct("_id") == ["shop.app"]


def test_only_an_empty_store_is_loaded_and_a_failure_leaves_it_empty(tmp_path):
    seed, data = write(tmp_path / "seed", {"a.json": "{}", "b.json": "{"}), tmp_path / "data"
    with pytest.raises(mongoemu.StartupError):
        mongoemu.Server(load=seed, dbpath=data).start()
    for text in ("{}", "{} {}"):
        with loaded(write(seed, {"b.json": text}), dbpath=data) as client:
            assert [client.test[name].count_documents({}) for name in "ab"] == [1, 1]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_kill_midway_leaves_the_store_empty(tmp_path):
    seed, data = write(tmp_path / "seed", {"a.json": "{}" * 3000}), tmp_path / "data"
    os.mkfifo(seed / "b.json")
    command = [sys.executable, "-m", "mongoemu", "--port", "0", "--load", seed, "--dbpath", data]
    with subprocess.Popen(command) as process, open(seed / "b.json", "w"):  # a.json is in by now
        process.kill()
    assert process.returncode == -signal.SIGKILL
    with loaded((), dbpath=data) as client:
        assert client.test.list_collection_names() == []
