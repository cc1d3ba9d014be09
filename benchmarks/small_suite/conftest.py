"""The `db` fixture as a project would write it for each backend. $BACKEND chooses one."""

import os

import pytest

BACKEND = os.environ["BACKEND"]

if BACKEND == "mongoemu":
    pytest_plugins = ["mongoemu.testing.plugin"]

    @pytest.fixture
    def db(mongoemu_db):
        return mongoemu_db

elif BACKEND == "mongomock":

    @pytest.fixture
    def db():
        import mongomock

        return mongomock.MongoClient().test

else:

    @pytest.fixture(scope="session")
    def client():
        import pymongo

        with pymongo.MongoClient(BACKEND, w=1) as client:
            yield client

    @pytest.fixture
    def db(client):
        yield client.test
        client.drop_database("test")
