"""The server as a guest in somebody else's process."""

import subprocess
import sys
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
