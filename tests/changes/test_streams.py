"""What a stream costs the writers, and what it may read."""

import pytest
from bson import Binary, Decimal128, Int64, ObjectId

from mongoemu.changes.events import token_of
from mongoemu.changes.feed import Feed
from mongoemu.changes.options import parse_options
from mongoemu.changes.pipelines import EventPipeline
from mongoemu.changes.streams import ChangeStream
from mongoemu.query.context import Context
from mongoemu_storage.catalog import Catalog, new_uuid
from mongoemu_storage.log.changelog import ChangeLog
from mongoemu_storage.log.clock import Clock
from mongoemu_storage.log.entries import Change, Source
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError

LIMIT = 10_000


@pytest.fixture
def feed():
    log = ChangeLog(Clock())
    log.set_limit(LIMIT)
    return Feed(Catalog(log))


def watch(feed, name, version=2):
    namespace = Namespace.parse(name)
    options = parse_options({}, namespace, version, strict=False)
    return ChangeStream(feed, options, EventPipeline([], Context(None, namespace)))


def insert(feed, name, *ids):
    source = Source(Namespace.parse(name), new_uuid(), {})
    changes = [Change("insert", source, 1, None, codec.encode({"_id": i, "a": 1})) for i in ids]
    feed.log.append(changes)
    return changes


def read(stream):
    stream.read(1000)
    return [codec.decode(stream.take()) for _ in range(len(stream.ready))]


def test_a_write_wakes_only_the_streams_in_whose_scope_it_is(feed):
    woken = []
    for name in ("a.c", "a.d", "a", "b"):
        watch(feed, name).channel.sleepers.add(lambda name=name: woken.append(name))
    insert(feed, "a.c", 1)
    assert sorted(woken) == ["a", "a.c"]


def test_streams_with_the_same_options_share_an_event(feed):
    first, second = watch(feed, "a.c"), watch(feed, "a")
    insert(feed, "a.c", 1)
    first.read(1)
    second.read(1)
    assert first.take() is second.take()


def test_the_last_stream_to_close_leaves_nothing_on_the_log(feed):
    for stream in [watch(feed, "a.c"), watch(feed, "a.c"), watch(feed, "b")]:
        stream.close()
    assert not feed.log.readers and not feed.log.waiters


def test_a_change_is_shown_only_once_it_is_durable(feed):
    stream = watch(feed, "a.c")
    feed.log.on_append = lambda: None
    token = stream.resume_token()
    insert(feed, "a.c", 1)
    assert read(stream) == [] and stream.resume_token() == token
    feed.log.publish()
    assert len(read(stream)) == 1


def test_the_log_waits_for_a_stream_that_is_behind(feed):
    stream = watch(feed, "a.c")
    for number in range(150):
        insert(feed, "a.c", number)
    assert feed.log.bytes > LIMIT
    assert [event["documentKey"]["_id"] for event in read(stream)] == list(range(150))


def test_a_stream_too_far_behind_loses_its_history(feed):
    stream = watch(feed, "a.c")
    for number in range(1000):
        insert(feed, "a.c", number)
    with pytest.raises(MongoError) as lost:
        read(stream)
    assert lost.value.code == 286


def test_an_idle_stream_holds_nothing_back_and_its_token_moves_on(feed):
    stream = watch(feed, "a.c")
    first = codec.decode(stream.resume_token())["_data"]
    for number in range(1000):
        insert(feed, "a.other", number)
    assert feed.log.bytes <= LIMIT * 1.1
    assert read(stream) == []
    mark = codec.decode(stream.resume_token())["_data"]
    insert(feed, "a.c", 1)
    assert first < mark < read(stream)[0]["_id"]["_data"]


@pytest.mark.parametrize("version", [0, 1, 2])
def test_spliced_tokens_are_those_of_the_general_encoder(feed, version):
    ids = [ObjectId(), "%s", Int64(1), 1.5, Decimal128("1"), {"a": [1]}, Binary(bytes(16), 4), None]
    stream = watch(feed, "a.c", version)
    changes = insert(feed, "a.c", *ids, *range(-5, 200), 2**31 - 1)
    expected = [token_of(change, version).to_document() for change in changes]
    assert [event["_id"] for event in read(stream)] == expected
