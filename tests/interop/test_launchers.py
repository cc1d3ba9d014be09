"""Packages that start a mongod of their own, told only the name of another binary."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.interop.clients import TOOLS

PROGRAMS = Path(__file__).with_name("launchers")
PACKAGES = TOOLS / "launchers/node_modules"


@pytest.fixture
def node(tmp_path):
    """Runs Node.js in a project that has the packages and the programs."""
    shutil.copytree(PROGRAMS, tmp_path, dirs_exist_ok=True)
    (tmp_path / "node_modules").symlink_to(PACKAGES)
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": tmp_path,
        "MONGOMS_SYSTEM_BINARY": Path(sys.executable).with_name("mongoemu"),
        "MONGOMS_RUNTIME_DOWNLOAD": "false",  # so that a fault fails, and fetches no mongod
    }

    def run(*words):
        options = {"cwd": tmp_path, "env": environment, "text": True, "timeout": 120}
        finished = subprocess.run(["node", *words], capture_output=True, **options)
        assert finished.returncode == 0, finished.stderr
        return finished

    return run


@pytest.mark.parametrize("access", ["open", "auth"])
@pytest.mark.parametrize("kind", ["server", "1", "3"])
def test_memory_server_starts_and_restarts_it(node, kind, access):
    finished = node("memory_server.js", kind, access)
    anonymous = "Unauthorized" if access == "auth" else [{"_id": 1}]
    assert json.loads(finished.stdout) == {"restarted": [{"_id": 1}], "anonymous": anonymous}
    assert "Error" not in finished.stderr


def test_the_jest_preset_starts_it(node):
    finished = node("node_modules/jest/bin/jest.js", "--preset", "@shelf/jest-mongodb", "--json")
    assert json.loads(finished.stdout)["numPassedTests"] == 1
