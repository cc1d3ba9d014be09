"""mongoemu's set answers as three mongods did."""

import json

from tests.members.scenarios import ANSWERS, play


def test_one_process_answers_as_a_real_set(server):
    assert play([member.port for member in server.members]) == json.loads(ANSWERS.read_text())
