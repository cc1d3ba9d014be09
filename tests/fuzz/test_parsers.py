"""A quick, repeatable run of each fuzz target, on valid inputs with a few bytes changed."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.fuzz.targets import TARGETS

EDITS = st.lists(st.tuples(st.integers(0, 255), st.integers(0, 2), st.binary(max_size=2)))


@pytest.mark.parametrize("name", TARGETS)
@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(number=st.integers(0, 255), edits=EDITS)
def test_damaged_input_is_refused_or_understood(name, number, edits):
    target, samples = TARGETS[name]
    data = bytearray(samples[number % len(samples)])
    for place, removed, added in edits:
        place %= len(data) + 1
        data[place : place + removed] = added
    target(bytes(data))
