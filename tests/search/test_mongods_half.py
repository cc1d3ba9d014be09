"""What mongod decides itself, as it answered with a stub in mongot's place."""

import re
from pathlib import Path

from tests.search.stub_mongot.cases import CASES, INDEXES, SET_UP, outcome

RECORDED = Path(__file__).with_name("stub_mongot")
# mongod starts some searches while it plans, so their errors do not say "during aggregation".
PHASE = re.compile(r"(Plan)?Executor error during aggregat.*? :: caused by :: ")


def test_the_stages_stand_and_combine_as_in_mongod(bare):
    for command in (*SET_UP, {"createSearchIndexes": "c", "indexes": INDEXES}):
        assert bare.run(command)["ok"]
    recorded = (RECORDED / "8.0.jsonl").read_text("utf-8").splitlines()
    answers = [(case, outcome(bare.run(case)), wanted) for case, wanted in zip(CASES, recorded)]
    assert len(answers) == len(CASES)
    assert [each for each in answers if PHASE.sub("", each[1]) != PHASE.sub("", each[2])] == []
