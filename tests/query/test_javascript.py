"""The sandbox's walls: what scripts can reach, how much they may spend, and the missing extra."""

import sys

import pytest

from mongoemu.query.context import Context
from mongoemu.query.javascript import sandbox
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError


class Unhurried:
    runs_javascript = True

    def check_interrupt(self):
        pass

    def seconds_left(self):
        return float("inf")


def new_sandbox():
    return sandbox.Sandbox(Context(Unhurried(), None))


def failure(source):
    with pytest.raises(MongoError) as caught:
        new_sandbox().call(source)
    return caught.value


@pytest.mark.parametrize("name", ["std", "os", "require", "process", "fetch", "load", "serve"])
def test_a_script_has_no_way_to_the_host(name):
    assert new_sandbox().call(f"typeof {name}") == "undefined"


def test_globals_last_as_long_as_their_sandbox():
    first = new_sandbox()
    first.call("leaked = 1")
    assert first.call("leaked") == 1
    assert new_sandbox().call("typeof leaked") == "undefined"


@pytest.mark.parametrize(
    "source", ["while (true) {}", "for (;;) try { for (;;); } catch {}", "sleep(1e9)"]
)
def test_a_script_that_does_not_end_is_stopped(monkeypatch, source):
    monkeypatch.setattr(sandbox, "BLOCKING_CALL_SECONDS", 0.05)
    assert "stops JavaScript that runs for more than" in failure(source).message


def test_a_script_cannot_outgrow_its_heap(monkeypatch):
    monkeypatch.setattr(sandbox, "HEAP_BYTES", 8 * 2**20)
    assert (
        failure("for (const all = []; ; ) all.push(new Array(1e4).fill(1))").message
        == "Out of memory"
    )


@pytest.mark.parametrize(
    "source",
    [
        "Array.prototype.toJSON = () => 1; return [1]",
        "Object.assign(ObjectId(), {str: 1})",
        "Object.assign(Timestamp(), {t: -1})",
        "Object.assign(NumberDecimal(), {text: 'x'})",
        "Object.assign(new Date(), {getTime: () => 1e300})",
    ],
)
def test_a_value_that_is_not_bson_is_an_ordinary_error(source):
    assert failure(source).code == codes.BadValue


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "_quickjs", None)
    assert 'pip install "mongoemu[js]"' in failure("1").message
