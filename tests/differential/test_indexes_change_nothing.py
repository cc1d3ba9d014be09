"""Random cases on mongoemu alone: none makes it fail inside, and indexes change no answer."""

import pytest

from mongoemu_storage.values import codes
from tests.compat.notation import show
from tests.differential.answers import INDEXED, PLAIN, Subject
from tests.differential.cases import rounds


def reads_keys_alone(case):
    """As in MongoDB, these give null for a missing field when an index answers them."""
    return "distinct" in case.command or "projection" in case.command


@pytest.mark.parametrize("seed", range(4))
def test_indexes_change_no_answer(bare, seed):
    (round,) = rounds(seed, 250)
    subject = Subject(bare, round)
    for case in round.cases:
        plain, indexed = subject.answer(case, PLAIN), subject.answer(case, INDEXED)
        assert codes.InternalError not in (plain.code, indexed.code), show(case.command)
        if not (plain.code or indexed.code or reads_keys_alone(case)):
            assert indexed == plain, show(case.command)
