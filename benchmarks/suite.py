"""A whole pytest run of `small_suite`, from the start of its processes to their end."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.measuring import Row
from tests.mongod import running_mongod

ROUNDS = 3
NAME = "pytest run of 500 small tests"


def _pytest(backend):
    # The project's other plugins would add the same time to each run.
    settings = {"BACKEND": backend, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    folder = Path(__file__).with_name("small_suite")
    command = [sys.executable, "-m", "pytest"]
    subprocess.run(
        command, cwd=folder, env=os.environ | settings, stdout=subprocess.DEVNULL, check=True
    )


def _seconds(backend):
    started = time.perf_counter()
    if backend == "mongod":
        with running_mongod() as (port, _):
            _pytest(f"mongodb://localhost:{port}")
    else:
        _pytest(backend)
    return time.perf_counter() - started


def measure(wanted):
    if wanted(NAME):
        backends = ("mongod", "mongomock", "mongoemu")
        rounds = [[_seconds(backend) for backend in backends] for _ in range(ROUNDS)]
        mongod, mongomock, ours = map(median, zip(*rounds))
        yield Row("suite", NAME, mongod, ours)
        yield Row("suite", f"{NAME} (against mongomock)", mongomock, ours)
