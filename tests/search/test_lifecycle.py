"""Indexes are made, listed and dropped, and follow all that happens to their collections."""

import random
import subprocess
import sys

import pymongo
import pytest
from pymongo.errors import OperationFailure

import mongoemu
from mongoemu.search.index.contents import Contents
from mongoemu.testing.clients import shared_client
from tests.search.queries import DYNAMIC, ids, mapped, nearest, scores, text, vectors
from tests.testing.projects import run_pytest, write

RED = text("red")


def listed(collection, field):
    return [index[field] for index in collection.list_search_indexes()]


def test_an_index_is_ready_at_once_and_lists_its_defaults(indexed):
    collection = indexed([{"t": "red"}], mapped(t="string", at="date"))
    (index,) = collection.list_search_indexes()
    string = {"type": "string", "indexOptions": "offsets", "store": True, "norms": "include"}
    assert index == {
        "id": index["id"],
        "name": "default",
        "type": "search",
        "status": "READY",
        "queryable": True,
        "latestVersion": 0,
        "latestDefinition": {
            "mappings": {"dynamic": False, "fields": {"t": string, "at": {"type": "date"}}}
        },
    }
    assert list(collection.aggregate([{"$listSearchIndexes": {"id": index["id"]}}])) == [index]
    assert collection.database.command("listSearchIndexes", "c")["cursor"]["firstBatch"] == [index]
    assert ids(collection, RED) == [0]


def test_an_index_is_updated_and_dropped(indexed):
    collection = indexed([{"t": "running"}])
    assert ids(collection, text("runs")) == []
    collection.update_search_index("default", DYNAMIC | {"analyzer": "lucene.english"})
    assert (ids(collection, text("runs")), listed(collection, "latestVersion")) == ([0], [1])
    collection.drop_search_index("default")
    assert (ids(collection, text("runs")), listed(collection, "name")) == ([], [])
    with pytest.raises(OperationFailure, match="No index with name default exists"):
        collection.drop_search_index("default")


def test_a_name_is_taken_again_only_with_the_same_definition(indexed):
    collection = indexed([])
    before = listed(collection, "id")
    collection.create_search_index({"definition": DYNAMIC})
    with pytest.raises(OperationFailure, match="already exists with a different definition"):
        collection.create_search_indexes(
            pymongo.operations.SearchIndexModel(mapped(t="token"), name)
            for name in ("b", "default")
        )
    assert listed(collection, "id") == before


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ({"mappings": {"dynamic": 1}}, '"mappings.dynamic" must be a boolean or document'),
        (mapped(t="text"), '"mappings.fields.t.type" must be one of'),
        (mapped(t={"type": "string", "analyser": "x"}), 'unrecognized field "analyser"'),
        (DYNAMIC | {"analyzer": "mine"}, 'references invalid analyzer "mine"'),
        (DYNAMIC | {"analyzer": "lucene.thai"}, "does not support.*lucene.thai"),
        (vectors("cosine", 0), "numDimensions"),
        (vectors("manhattan"), "must be one of"),
        ({"fields": [{"type": "autoEmbed", "path": "t"}]}, "needs a hosted model"),
    ],
)
def test_a_faulty_definition_is_refused(indexed, client, definition, message):
    with pytest.raises(OperationFailure, match=message):
        indexed([], definition)
    assert listed(client.test.c, "name") == []


def test_only_committed_writes_are_searchable(indexed, client):
    collection = indexed([{"t": "red"}])
    with client.start_session() as session, session.start_transaction():
        collection.insert_one({"_id": 1, "t": "red"}, session=session)
        collection.delete_one({"_id": 0}, session=session)
        assert ids(collection, RED) == [0]
    assert ids(collection, RED) == [1]


def test_a_write_indexes_only_its_own_document(indexed, monkeypatch):
    collection = indexed([])
    collection.insert_many({"_id": number, "t": "blue"} for number in range(1500))
    assert ids(collection, RED) == []
    indexed_ids, put = [], Contents.put
    monkeypatch.setattr(Contents, "put", lambda *given: indexed_ids.append(put(*given)))
    collection.update_one({"_id": 700}, {"$set": {"t": "red"}})
    assert (ids(collection, RED), len(indexed_ids)) == ([700], 1)


@pytest.mark.parametrize("seed", range(2))
def test_an_index_that_has_followed_writes_answers_as_a_new_one(indexed, server, seed, monkeypatch):
    monkeypatch.setattr("mongoemu.search.index.contents._FEWEST_COMPACTED", 5)
    chance, words = random.Random(seed), ["red", "green", "blue", "fox", "hen"]
    embedded = {"type": "embeddedDocuments", "dynamic": True}
    vector = {"type": "vector", "numDimensions": 2, "similarity": "euclidean"}
    definition = mapped(t="string", k="token", n="number", e=embedded, v=vector)
    collection = indexed([], definition)
    searches = [
        text("red fox"),
        {"phrase": {"query": "red fox", "path": "t", "slop": 1}},
        {"range": {"path": "n", "gt": 4}, "sort": {"k": 1}},
        {"embeddedDocument": {"path": "e", "operator": text("hen", "e.t")}},
        {"vectorSearch": {"path": "v", "queryVector": [0, 1], "limit": 5, "exact": True}},
    ]

    def document():
        first, *rest = (" ".join(chance.choices(words, k=chance.randrange(6))) for _ in range(3))
        own = {"t": first, "k": chance.choice(words), "n": chance.randrange(9)}
        return own | {"e": [{"t": each} for each in rest], "v": [chance.random(), 1.0]}

    server.snapshot()
    for _ in range(25):
        for key in chance.choices(range(20), k=6):
            collection.replace_one({"_id": key}, document(), upsert=True)
        collection.delete_one({"_id": chance.randrange(20)})
        if chance.random() < 0.3:
            chance.choice([server.snapshot, server.restore])()
        collection.create_search_index({"name": "new", "definition": definition})
        for search in searches:
            followed, new = (scores(collection, search | {"index": n}) for n in ("default", "new"))
            assert list(followed.items()) == list(new.items())
        collection.drop_search_index("new")


def test_an_index_moves_and_goes_with_its_collection(indexed, client, server):
    indexed([{"t": "red"}]).rename("d")
    assert (ids(client.test.d, RED), ids(client.test.c, RED)) == ([0], [])
    server.snapshot()
    client.test.d.drop()
    client.test.d.insert_one({"t": "red"})
    assert ids(client.test.d, RED) == []
    server.restore()
    assert ids(client.test.d, RED) == [0]


def test_indexes_outlast_a_restart(tmp_path):
    with mongoemu.Server(dbpath=tmp_path) as server, pymongo.MongoClient(server.uri) as client:
        client.test.c.insert_one({"_id": 0, "t": "red"})
        for name in ("default", "dropped"):
            client.test.c.create_search_index({"name": name, "definition": DYNAMIC})
        client.test.c.drop_search_index("dropped")
        before = list(client.test.c.list_search_indexes())
    with mongoemu.Server(dbpath=tmp_path) as server, pymongo.MongoClient(server.uri) as client:
        assert (list(client.test.c.list_search_indexes()), ids(client.test.c, RED)) == (before, [0])


def test_streams_and_the_oplog_show_nothing_of_search_indexes(indexed, client):
    collection = indexed([])
    entries = client.local["oplog.rs"].count_documents({})
    with client.watch(show_expanded_events=True) as stream:
        collection.drop_search_index("default")
        collection.insert_one({})
        assert next(stream)["operationType"] == "insert"
    assert len(list(client.local["oplog.rs"].find())) == entries + 1


def test_a_rollback_keeps_only_the_index_that_an_application_has_made(server, client):
    with shared_client({"host": server.uri}) as fixtures:
        collection = fixtures.test.c
        with server.isolated():
            collection.insert_one({"_id": 0, "t": "red"})
            collection.create_search_index({"name": "own", "definition": DYNAMIC})
            client.test.c.create_search_index({"definition": DYNAMIC})
            assert ids(collection, RED) == [0]
        with server.isolated():
            collection.insert_one({"_id": 1, "t": "red"})
            assert (listed(collection, "name"), ids(collection, RED)) == (["default"], [1])
            client.test.c.drop_search_index("default")
        with server.isolated():
            assert listed(collection, "name") == ["default"]


def test_an_index_outlasts_the_undoing_of_an_earlier_owner(server):
    with shared_client({"host": server.uri}) as fixtures:
        collection = fixtures.test.c
        collection.insert_one({"_id": 0, "t": "red"})
        server._call("isolation.attribute_to", "early")
        collection.insert_one({"_id": 1, "t": "red"})
        server._call("isolation.attribute_to", "late")
        collection.create_search_index({"definition": DYNAMIC})
        server._call("isolation.undo", ["early"], None)
        assert ids(collection, RED) == [0]


def test_a_held_index_is_stale_but_gives_documents_as_they_are_now(indexed, server):
    collection = indexed([{"t": "red"}, {"t": "red"}])
    with server.hold_search():
        collection.insert_one({"_id": 2, "t": "red"})
        collection.delete_one({"_id": 1})
        collection.update_one({"_id": 0}, {"$set": {"t": "blue"}})
        assert list(collection.aggregate([{"$search": RED}])) == [{"_id": 0, "t": "blue"}]
        collection.update_search_index("default", mapped(t="string"))
        assert (listed(collection, "status"), ids(collection, RED)) == (["BUILDING"], [0])
    assert (listed(collection, "status"), ids(collection, RED)) == (["READY"], [2])


def test_an_index_that_is_made_during_a_hold_is_not_queryable(indexed, client):
    client.admin.command("emuHoldSearch", True)
    collection = indexed([{"v": [1, 0]}], vectors())
    assert (listed(collection, "status"), listed(collection, "queryable")) == (
        ["BUILDING"],
        [False],
    )
    with pytest.raises(OperationFailure, match="cannot query vector index"):
        nearest(collection, [1, 0])
    client.admin.command("emuHoldSearch", False)
    assert nearest(collection, [1, 0]) == {0: 1.0}


def test_a_hold_ends_with_the_test_that_began_it(indexed, server, client):
    collection = indexed([])
    with server.isolated():
        client.admin.command("emuHoldSearch", True)
    collection.insert_one({"_id": 0, "t": "red"})
    assert ids(collection, RED) == [0]


def test_synonyms_follow_their_collection(indexed, client):
    synonyms = {"name": "s", "analyzer": "lucene.standard", "source": {"collection": "words"}}
    collection = indexed([{"t": "crimson"}], DYNAMIC | {"synonyms": [synonyms]})
    assert ids(collection, text("red", synonyms="s")) == []
    client.test.words.insert_one({"mappingType": "equivalent", "synonyms": ["red", "crimson"]})
    assert ids(collection, text("red", synonyms="s")) == [0]
    with pytest.raises(OperationFailure, match="unknown synonym mapping"):
        ids(collection, text("red", synonyms="other"))


def test_indexes_count_towards_the_memory_limit():
    with mongoemu.Server(max_memory=4) as server, pymongo.MongoClient(server.uri) as client:
        collection = client.test.c
        collection.insert_many({"t": " ".join(f"{n}x{w}" for w in range(100))} for n in range(400))
        collection.create_search_index({"definition": DYNAMIC})
        for attempt in (
            lambda: ids(collection, RED),
            lambda: collection.insert_one({"t": "x" * 9**6}),
        ):
            with pytest.raises(OperationFailure, match="--max-memory"):
                attempt()
        collection.drop_search_index("default")
        assert collection.insert_one({"t": "x" * 9**6}).acknowledged


def test_strict_refuses_search_as_a_plain_mongod_does():
    with mongoemu.Server(strict=True) as server, pymongo.MongoClient(server.uri) as client:
        for attempt in (
            lambda: ids(client.test.c, RED),
            lambda: nearest(client.test.c, [1]),
            client.test.c.list_search_indexes,
            lambda: client.test.c.create_search_index({"definition": DYNAMIC}),
        ):
            with pytest.raises(OperationFailure) as caught:
                attempt()
            assert caught.value.details["codeName"] == "SearchNotEnabled"


def test_a_server_without_search_indexes_imports_none_of_the_engine():
    program = """if True:
        import sys, mongoemu, pymongo
        with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
            client.test.c.insert_one({})
            client.test.c.aggregate([{"$sort": {"a": 1}}])
            client.admin.command("listCommands")
            client.test.c.list_search_indexes()
        print(sorted({"mongoemu.search", "numpy", "rapidfuzz"} & sys.modules.keys()))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_a_failing_tests_report_says_why_a_search_found_nothing(tmp_path):
    source = """
        def test_search(mongoemu_db):
            mongoemu_db.c.insert_one({"t": "red"})
            mongoemu_db.c.create_search_index({"name": "texts", "definition": {"mappings": {}}})
            for index in ("default", "texts"):
                search = {"index": index, "text": {"query": "red", "path": "t"}}
                hits = list(mongoemu_db.c.aggregate([{"$search": search}]))
            assert hits
    """
    write(tmp_path, test_it=source)
    report = run_pytest(tmp_path)
    assert ".c has no search index 'default'; it has 'texts'" in report
    assert "hint: search index 'texts' does not map 't' as string" in report
