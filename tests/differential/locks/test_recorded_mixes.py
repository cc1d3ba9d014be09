import json
from pathlib import Path

import pytest

from tests.differential.locks.playing import mongoemu_player

RECORDED = Path(__file__).with_name("recorded.jsonl").read_text().splitlines()


@pytest.mark.parametrize("number", range(len(RECORDED)))
def test_a_mix_ends_as_it_did_on_mongod(server, number):
    steps, expected = zip(*json.loads(RECORDED[number]))
    assert list(zip(steps, mongoemu_player(server).play(steps))) == list(zip(steps, expected))
