"""What mongod decides itself, as it answered with a stub in mongot's place."""

import re
from pathlib import Path

import pytest

import mongoemu
from tests.compat.client import Client
from tests.search.stub_mongot.cases import CASES, INDEXES, SET_UP, outcome

RECORDED = Path(__file__).with_name("stub_mongot")
# Errors differ in saying at which step they came, such as "during aggregation".
STEP = re.compile(
    r"((Plan)?Executor error during|Error retrieving collection) .*? :: caused by :: "
)
# The cases that docs/search.md lists as different.
DIFFERENT = {
    "8.0": [],
    "8.3": [
        r"^\{'\w+': '(series|shaped)'",
        r"\$search.*(\$unionWith|\$group': \{'_id': None\}\}).*'searchScore'",
        r"\$expr.*'searchScore'",
    ],
}


@pytest.mark.parametrize("version", DIFFERENT)
def test_the_stages_stand_and_combine_as_in_mongod(version):
    recorded = (RECORDED / f"{version}.jsonl").read_text("utf-8").splitlines()
    with mongoemu.Server(server_version=version) as server, Client(server.port) as client:
        for command in (*SET_UP, {"createSearchIndexes": "c", "indexes": INDEXES}):
            assert client.run(command)["ok"]
        for case, wanted in zip(CASES, recorded, strict=True):
            if not any(re.search(pattern, str(case)) for pattern in DIFFERENT[version]):
                assert STEP.sub("", outcome(client.run(case))) == STEP.sub("", wanted), case
