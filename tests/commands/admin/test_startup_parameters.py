import pymongo
import pytest
from pymongo.errors import OperationFailure

from mongoemu import Server, StartupError
from mongoemu.node.parameters import initial_parameters
from mongoemu.node.settings import Settings

SORT_LIMIT = "internalQueryMaxBlockingSortMemoryUsageBytes"


def test_parameters_without_effect_are_named(capsys):
    given = {"tcmallocReleaseRate": "5.0", SORT_LIMIT: "335544320", "maxSessions": "5"}
    assert initial_parameters(Settings(setParameter=given))["maxSessions"] == 5
    assert capsys.readouterr().err.endswith(f"here: tcmallocReleaseRate, {SORT_LIMIT}\n")


@pytest.mark.parametrize(
    "name", ["connPoolMaxConnsPerHost", "oplogInitialFindMaxSeconds", "maxValidateMemoryUsageMB"]
)
def test_tuning_of_pools_replication_and_caches_is_accepted(name):
    assert name not in initial_parameters(Settings(setParameter={name: "200"}))


@pytest.mark.parametrize(
    "given", [{SORT_LIMIT: "1000"}, {"noSuchThing": "1"}, {"authenticationMechanisms": "PLAIN"}]
)
def test_a_parameter_that_would_change_answers_is_refused(given):
    with pytest.raises(StartupError, match="does not support"):
        initial_parameters(Settings(setParameter=given))


@pytest.mark.parametrize("text", ["{query: 1}", "{'query': 1}", '{"query": 1}'])
def test_a_document_is_read_as_loosely_as_mongod_reads_it(text):
    parameters = initial_parameters(Settings(setParameter={"logComponentVerbosity": text}))
    assert parameters["logComponentVerbosity"] == {"query": 1}


def test_only_the_given_mechanisms_log_in():
    only = {"authenticationMechanisms": "SCRAM-SHA-256"}
    with Server(setParameter=only, root_username="a", root_password="b") as server:
        with pymongo.MongoClient(server.uri) as client:
            assert list(client.admin.system.users.find_one()["credentials"]) == ["SCRAM-SHA-256"]
            with pytest.raises(OperationFailure, match="SCRAM-SHA-1 not supported in authMech"):
                client.shop.command(
                    "createUser", "c", pwd="d", roles=[], mechanisms=["SCRAM-SHA-1"]
                )
        with (
            pymongo.MongoClient(server.uri, authMechanism="SCRAM-SHA-1") as client,
            pytest.raises(OperationFailure, match="SCRAM-SHA-1 which is not enabled"),
        ):
            client.admin.command("ping")


def test_noscripting_refuses_javascript_in_queries():
    function = {"$function": {"body": "function () {}", "args": [], "lang": "js"}}
    with Server(noscripting=True) as server, pymongo.MongoClient(server.uri) as client:
        client.shop.items.insert_one({})
        for query, code in (({"$where": "true"}, 6108304), ({"$expr": function}, 31264)):
            with pytest.raises(OperationFailure) as failure:
                client.shop.items.find_one(query)
            assert failure.value.code == code
