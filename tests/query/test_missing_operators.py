import pymongo
import pytest
from pymongo.errors import OperationFailure

import mongoemu
from mongoemu.query.expressions.strings.encrypted import MISSING_OPERATORS


@pytest.mark.parametrize(
    ("version", "message"),
    [("8.3", "mongoemu does not support"), ("8.0", "Unrecognized expression")],
)
def test_operators_for_encrypted_fields_are_refused_by_name(version, message):
    with (
        mongoemu.Server(server_version=version) as server,
        pymongo.MongoClient(server.uri) as client,
    ):
        for name in MISSING_OPERATORS:
            with pytest.raises(OperationFailure, match=f"{message} .*{name[1:]}"):
                client.db.c.find_one({"$expr": {name: {"input": "$a", "prefix": "b"}}})
