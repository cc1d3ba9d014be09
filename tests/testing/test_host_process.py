"""The server as a guest in somebody else's process."""

import subprocess
import sys
from importlib.util import find_spec
from textwrap import dedent

import pytest


def run(script):
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", dedent(script)], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_it_changes_nothing_global_and_leaves_nothing_behind():
    run("""
    import decimal, gc, logging, os, random, signal, socket, sys, threading, warnings
    from tests.compat.client import Client

    def state():
        return (
            [signal.getsignal(number) for number in signal.valid_signals()],
            (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), gc.callbacks[:]),
            (logging.root.level, logging.root.handlers[:], warnings.filters[:]),
            (sys.getrecursionlimit(), sys.getswitchinterval(), sys.get_asyncgen_hooks()),
            (sys.excepthook, threading.excepthook, socket.getdefaulttimeout()),
            (repr(decimal.getcontext()), random.getstate(), dict(os.environ)),
            (threading.enumerate(), os.path.isdir("/dev/fd") and os.listdir("/dev/fd")),
        )

    before = state()
    import mongoemu
    with mongoemu.Server() as server, Client(server.port) as client:
        assert client.run({"insert": "c", "documents": [{}]})["n"] == 1
        server.snapshot()
        server.restore()
        hold = server.hold("find")
        client.send({"find": "c"})
        hold.wait()
    assert [pair for pair in zip(before, state()) if pair[0] != pair[1]] == []
    """)


def test_it_works_on_when_the_host_forgets_the_modules_imported_in_a_block():
    run("""
    import sys, mongoemu, pymongo
    from unittest import mock

    def value(expression):
        stages = [{"$documents": [{}]}, {"$group": {"_id": expression}}]
        return next(client.test.aggregate(stages))["_id"]

    with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
        with mock.patch.dict(sys.modules):
            assert value({"$abs": -1}) == 1
        assert value({"$hour": {"$toDate": 3.6e6}}) == 1
    """)


@pytest.mark.skipif(not find_spec("gevent"), reason="gevent has no wheel for this Python")
def test_under_gevent_it_asks_for_a_process_whose_controls_let_greenlets_run():
    run("""
    import mongoemu
    server = mongoemu.Server(process=True)
    server.start()
    server.reset()

    from gevent import monkey
    monkey.patch_all()
    import gevent, pytest
    from tests.compat.client import Client

    with pytest.raises(mongoemu.StartupError, match="process=True"):
        mongoemu.Server().start()
    with Client(server.port) as client:
        with server.hold("ping", where=bool) as hold:
            ping = gevent.spawn(client.run, {"ping": 1})
            hold.wait()
        assert ping.get()["ok"]
    server.stop()
    """)


@pytest.mark.parametrize(
    "freeze", ["freezegun.freeze_time('2001-02-03')", "time_machine.travel(1e9, tick=False)"]
)
def test_it_keeps_real_time_when_imported_and_started_in_frozen_time(freeze):
    run(f"""
    import datetime, {freeze.partition(".")[0]}
    year = datetime.date.today().year

    def check(server, db):
        db.c.update_one({{}}, {{"$currentDate": {{"at": True}}}}, upsert=True)
        assert db.c.find_one({{"at": {{"$gt": datetime.datetime(2002, 1, 1)}}}})["at"].year >= year
        with server.delay("find", seconds=0.001):
            db.c.find_one()
        server.reset()

    with {freeze}:
        import mongoemu, pymongo
        server = mongoemu.Server()
        server.start()
        client = pymongo.MongoClient(server.uri)
        check(server, client.test)
    check(server, client.test)
    with {freeze}:
        check(server, client.test)
    client.close()
    server.stop()
    """)
