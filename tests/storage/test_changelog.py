import random
from itertools import pairwise
from unittest.mock import Mock

import pytest

from mongoemu_storage.log.changelog import ChangeLog
from mongoemu_storage.log.clock import Clock
from mongoemu_storage.log.entries import Change, Run, Source, rewrite_change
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


def described(changes):
    return [(c.kind, c.record_id, c.before, c.after, c.time, c.index, c.wall) for c in changes]


@pytest.mark.parametrize("seed", range(5))
def test_a_run_reads_and_is_trimmed_as_its_changes_would_be(seed):
    seeded, clock = random.Random(seed), Mock(seconds=lambda: 5, millis=lambda: 5000)
    runs, plain = logs = ChangeLog(clock), ChangeLog(clock)
    saved = []
    for log in logs:
        log.set_limit(20_000)
    for _ in range(200):
        kind, ids = seeded.choice(["insert", "delete"]), range(1, seeded.randrange(2, 30))
        raws = [seeded.randbytes(20) for _ in ids]
        images = [(None, raw) if kind == "insert" else (raw, None) for raw in raws]
        runs.append([Run(kind, SOURCE, ids, raws, runs.end)], places=len(raws))
        plain.append([Change(kind, SOURCE, n, *pair) for n, pair in zip(ids, images)])
        if (roll := seeded.random()) < 0.1:
            saved = [(log.mark(), log.tail(log.start)) for log in logs]
        elif roll < 0.2:
            for log, (mark, tail) in zip(logs, saved):
                log.rewind(mark, tail, is_stored=False)
        assert runs.mark() == plain.mark()
        assert (runs.start, runs.floor) == (plain.start, plain.floor)
        if not plain.changes:
            continue
        start, end = sorted(seeded.choices(range(plain.start, plain.end), k=2))
        assert described(runs.between(start, end)) == described(plain.between(start, end))
        (change,) = plain.between(end, end + 1)
        assert runs.position_of(change.time, change.index) == end
        assert runs.position_of(change.time, 99) == plain.position_of(change.time + 1)
