"""Polling with a deadline, so that a fault fails its test in place of hanging the run."""

import time

_DEADLINE_SECONDS = 120


def until(look, pause=0.0):
    """Call `look` until it gives something true, and return that."""
    deadline = time.monotonic() + _DEADLINE_SECONDS
    while not (seen := look()):
        assert time.monotonic() < deadline, "what the test waits for did not happen"
        time.sleep(pause)
    return seen
