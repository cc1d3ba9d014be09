import time


def eventually(look, seconds=60):
    """The first true result. For what a driver's monitor or another process has yet to notice."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return found
