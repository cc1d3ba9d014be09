"""The limit on how fast connections are established."""

import pytest

from mongoemu.server.listening.admission import Admission
from tests.compat.client import Client


def limit(rate, burst, depth):
    names = ("RateLimiterEnabled", "RatePerSec", "BurstCapacitySecs", "MaxQueueDepth")
    values = (True, rate, burst, depth)
    return {f"ingressConnectionEstablishment{name}": value for name, value in zip(names, values)}


def test_a_burst_passes_then_a_few_queue_and_the_rest_are_refused():
    admission, parameters = Admission(), limit(rate=2, burst=1, depth=2)
    assert [admission.delay(parameters, 100) for _ in range(6)] == [0, 0, 0.5, 1, None, None]
    assert [admission.delay(parameters, 200) for _ in range(3)] == [0, 0, 0.5]


def test_a_refused_connection_is_closed_and_older_ones_go_on(server, bare):
    assert bare.run({"setParameter": 1, **limit(rate=1, burst=0.5, depth=0)}, "admin")["ok"]
    with Client(server.port) as late, pytest.raises(ConnectionError):
        late.run({"ping": 1})
    assert bare.run({"serverStatus": 1})["connections"]["rejected"] == 1
