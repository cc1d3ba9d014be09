"""The server spins only on a core that nothing else wants."""

import os
from contextlib import closing

import pytest

from mongoemu.server.transport import cores


@pytest.fixture
def are_enough(tmp_path, monkeypatch):
    def ask(**files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        with closing(cores.Cores()) as machine:
            return machine.are_enough()

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3}, raising=False)
    monkeypatch.setattr(cores, "_LOAD", tmp_path / "load")
    monkeypatch.setattr(cores, "_HAS_HYPERTHREADS", tmp_path / "smt")
    monkeypatch.setattr(
        cores, "_QUOTAS", [[tmp_path / "max"], [tmp_path / "quota", tmp_path / "period"]]
    )
    return ask


@pytest.mark.parametrize(
    ("runnable", "files", "expected"),
    [
        (4, {}, True),
        (5, {}, False),
        (0, {}, False),
        (2, {"smt": "1\n"}, True),
        (3, {"smt": "1\n"}, False),
        (4, {"smt": "0\n", "max": "max 100000\n"}, True),
        (2, {"max": "150000 100000\n"}, False),
        (4, {"quota": "-1\n", "period": "100000\n"}, True),
        (3, {"quota": "200000\n", "period": "100000\n"}, False),
    ],
)
def test_each_runnable_thread_needs_a_whole_core(are_enough, runnable, files, expected):
    assert are_enough(load=f"0.20 0.18 0.12 {runnable}/80 11206\n", **files) is expected


def test_a_system_that_does_not_tell_counts_as_busy(are_enough):
    assert not are_enough()
