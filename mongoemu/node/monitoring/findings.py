"""What was seen of one test's queries. A test's process imports this without the server."""

from typing import NamedTuple


class Finding(NamedTuple):
    problem: str  # "repeated", or how it was slow
    shape: str
    times: int
    remedy: str  # an index that would serve it; empty if none was found


class Observations(NamedTuple):
    total: int
    commands: list[str]  # the first few of them
    scans: list[str]  # the first few that scanned a collection
    findings: list[Finding]
