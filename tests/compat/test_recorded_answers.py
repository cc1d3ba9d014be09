import pytest

import mongoemu
from mongoemu.versions import VERSIONS
from tests.compat import families

_MOST_SHOWN = 10


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("family", families.FAMILIES)
def test_answers_as_mongod_did(family, version, request):
    selected = families.replayed(family, version)
    with mongoemu.Server(port=0, server_version=version) as server:
        differences = families.differences(family, server.port, selected, version)
    # Each case fails under its own name. A test for each would slow the run down.
    for digest, report in list(differences.items())[:_MOST_SHOWN]:
        with request.getfixturevalue("subtests").test(digest):
            again = f"python -m tests.compat check {family} --server-version {version}"
            pytest.fail(f"{report}\n  alone   {again} --case {digest}", pytrace=False)
    assert len(differences) == 0
