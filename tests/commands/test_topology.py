import pytest

from mongoemu.node.settings import Settings
from mongoemu.node.topology import Topology


@pytest.mark.parametrize(
    ("options", "on_loopback", "kind"),
    [
        ({}, True, "replicaset"),
        ({}, False, "router"),
        ({"replSet": "name"}, False, "replicaset"),
        ({"topology": "standalone"}, False, "standalone"),
    ],
)
def test_a_server_that_may_be_behind_a_port_mapping_is_a_router(options, on_loopback, kind):
    assert Topology(Settings(**options), 27017, on_loopback).kind == kind


def test_a_replica_set_advertises_localhost_unless_it_is_told_an_address():
    assert Topology(Settings(), 5, True).host == "localhost:5"
    assert Topology(Settings(advertise="mongo:6"), 5, True).host == "mongo:6"
