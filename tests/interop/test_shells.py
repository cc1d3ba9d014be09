import re

import pytest

from tests.interop.clients import PROGRAMS, ROOT, run

SHELLS = ("mongo", "mongosh")
# The legacy shell says the first to every later server; mongosh the second of an old Node.js.
NOT_OF_OUR_MAKING = "WARNING: shell and server versions do not match|Deprecation warnings:"


def typed_into(shell, uri, example):
    return run(shell, uri, "--quiet", typed=(ROOT / "examples" / example).read_text())


@pytest.mark.parametrize("topology", ["emulator", "router"])
@pytest.mark.parametrize("shell", SHELLS)
def test_it_connects_without_a_warning_and_shows_what_there_is(shell, topology, request):
    lines = ["use shop", "db.items.insertOne({})", "show dbs", "show collections"]
    lines += ["show startupWarnings", "db.items.stats().count + ' of ' + db.stats().objects"]
    output = run(shell, request.getfixturevalue(topology), typed="\n".join(lines) + "\n")
    assert re.search(r"MongoDB.*:\s+8\.0\.23", output)
    assert re.search(r"^shop +[\d.]+ ?(GB|B|KiB)$", output, re.MULTILINE)
    assert re.search(r"\bitems$", output, re.MULTILINE)
    assert "1 of 1" in output
    assert not re.search("warning|error|unexpected", re.sub(NOT_OF_OUR_MAKING, "", output), re.I)


@pytest.mark.parametrize(
    ("shell", "program"), [("mongo", "legacy_actions.js"), ("mongosh", "mongosh_actions.js")]
)
def test_everyday_actions_print_the_same_as_on_mongod(shell, program, emulator, mongod):
    ours, theirs = (run(shell, uri, "--quiet", PROGRAMS / program) for uri in (emulator, mongod))
    assert ours.splitlines() == theirs.splitlines()
    assert ours.count("fails:") <= 2


@pytest.mark.parametrize("shell", SHELLS)
def test_two_phase_commit(shell, emulator):
    output = typed_into(shell, emulator, f"two_phase_commit.{shell}.js")
    assert re.findall(r"(\w+): A has (\d+), B has (\d+), (\d) marked", output) == [
        ("pending", "900", "1100", "2"),
        ("pending", "900", "1100", "2"),
        ("done", "900", "1100", "0"),
        ("pending", "900", "1100", "2"),
        ("canceled", "1000", "1000", "0"),
    ]


@pytest.mark.parametrize("shell", SHELLS)
def test_watching_a_database(shell, emulator):
    output = typed_into(shell, emulator, "watch.js")
    assert "events: insert update insert delete rename drop dropDatabase invalidate" in output
    assert 'resumed: {"msg":"hello"}' in output
