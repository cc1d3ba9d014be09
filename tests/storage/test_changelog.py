import random
from itertools import pairwise

import pytest

from mongoemu_storage.log.changelog import ChangeLog
from mongoemu_storage.log.clock import Clock
from mongoemu_storage.log.entries import Change, Source, rewrite_change
from mongoemu_storage.log.patches import apply_patch, make_patch
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values import codec

MB = 1024 * 1024
SOURCE = Source(Namespace("a", "c"), None, {})


def write(log, megabytes):
    document = bytes(MB)
    for _ in range(megabytes):
        log.append([Change("replace", SOURCE, 1, document, document)])


def test_an_update_counts_its_diff():
    diff = {"u": {"text": "x" * MB}}
    change = Change("update", SOURCE, 1, b"", b"", diff)
    assert change.detail == diff
    assert change.size() > MB


@pytest.mark.parametrize("alphabet", [b"x", b"\0\1", bytes(range(256))], ids=len)
def test_a_patch_gives_the_other_version(alphabet):
    seeded = random.Random(1)
    for _ in range(300):
        base = bytes(seeded.choices(alphabet, k=seeded.choice([0, 30, 200, 3000])))
        target = bytearray(base)
        for _ in range(seeded.choice([0, 1, 3, 40])):
            at = seeded.randint(0, len(target))
            removed, added = seeded.choices([0, 1, 4, 100], k=2)
            target[at : at + removed] = seeded.randbytes(added)
        patched = bytearray(base)
        apply_patch(patched, make_patch(base, bytes(target)))
        assert patched == target


@pytest.mark.parametrize(
    "version",
    [
        lambda n, bulk: {"_id": 1, "n": n, "bulk": bulk},
        lambda n, bulk: {"_id": 1, "text": "a" * n, "bulk": bulk, "n": n},
        lambda n, bulk: {"_id": 1, "list": [bulk, *range(n)], "n": n},
    ],
)
def test_changes_of_a_large_document_cost_what_changed_and_give_every_version(version):
    log, bulk = ChangeLog(Clock()), random.Random(1).randbytes(100_000)
    versions = [codec.encode(version(n, bulk)) for n in range(251)]
    for before, after in pairwise(versions):
        log.append([rewrite_change(SOURCE, 1, before, after, {"u": {"n": 0}})])
    assert log.bytes < 4 * len(bulk)
    assert [change.before for change in log.changes] == versions[:-1]
    assert [change.after for change in log.changes] == versions[1:]
    log.forget(log.end)
    assert log.bytes == 0 and not list(log.chains)


def test_a_snapshot_holds_the_log_for_its_window_up_to_the_ceiling():
    log = ChangeLog(Clock())
    log.set_limit(2 * MB, 40 * MB)
    log.keep_snapshot(log.time, 300_000)
    write(log, 30)
    assert log.start == 0
    write(log, 30)
    assert 30 * MB < log.bytes < 43 * MB
    log.clock.offset += 301
    write(log, 4)
    assert log.bytes < 5 * MB
