import pytest

import mongoemu
from tests.compat import families

_MOST_SHOWN = 10


@pytest.mark.parametrize("family", families.FAMILIES)
def test_answers_as_mongod_did(family, request):
    with mongoemu.Server(port=0) as server:
        differences = families.differences(family, server.port)
    # Each case fails under its own name. A test for each would slow the run down.
    for digest, report in list(differences.items())[:_MOST_SHOWN]:
        with request.getfixturevalue("subtests").test(digest):
            again = f"python -m tests.compat check {family} --case {digest}"
            pytest.fail(f"{report}\n  alone   {again}", pytrace=False)
    assert len(differences) == 0
