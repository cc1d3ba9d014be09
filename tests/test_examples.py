import subprocess
import sys
from pathlib import Path


def output_of(name):
    path = Path(__file__).parent.parent / "examples" / f"{name}.py"
    return subprocess.run(
        [sys.executable, path], capture_output=True, text=True, check=True
    ).stdout.splitlines()


def test_orders_and_transfers():
    assert output_of("orders") == [
        "findAndModify: 1 placed, balance 4000, 3 orders",
        "read, then write: 8 placed, balance -38000, 10 orders",
        "seen half done without $isolated: True",
        "seen half done with $isolated: False",
        "two-phase commit, stopped at each step: {(900, 1100)}",
    ]


def test_multi_exec_watch():
    assert output_of("multi_exec_watch") == [
        "EXEC: failed [1], values [2, 'text', 2]",
        "WATCH: error 112, transient True, c is 2",
        "INCR by increment_in_transaction: 2000",
        "INCR by increment_guarded_by_version: 2000",
    ]


def test_queue_worker():
    assert output_of("queue_worker") == [
        "acknowledge_then_send, killed when acknowledged: 1 lost, 0 twice",
        "send_then_acknowledge, killed when sent: 0 lost, 1 twice",
        "checkpoint, killed when acknowledged: 1 lost, 0 twice",
        "checkpoint, killed when saved: 0 lost, 0 twice",
        "checkpoint, killed when sent: 0 lost, 1 twice",
        "one_transaction, killed when sent: 0 lost, 0 twice",
        "one_transaction, killed when committed: 0 lost, 0 twice",
    ]


def test_retrieval():
    assert output_of("retrieval") == [
        "by words, misspelt: {'refunds': 0.35}",
        "by meaning: {'refunds': 1.0}",
        "while the index is behind: []",
        "once it has caught up: ['login']",
    ]
