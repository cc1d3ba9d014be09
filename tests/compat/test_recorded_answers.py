import pytest

import mongoemu
from tests.compat import families


@pytest.mark.parametrize("family", families.FAMILIES)
def test_answers_as_mongod_did(family):
    with mongoemu.Server(port=0) as server:
        differences = families.differences(family, server.port)
    assert not differences, f"{len(differences)} differ:\n" + "\n".join(differences[:10])
