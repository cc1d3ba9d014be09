"""How MongoDB 8.3 differs from 8.0."""

from mongoemu.versions.profile import Profile
from mongoemu.versions.rewording import ANY_CODE, Rewording, Rule


class _Profile(Profile):
    version = "8.3"
    release = "8.3.7"
    wire_version = 28
    older_compatibility_versions = ("8.0", "8.2")
    reword = Rewording(
        Rule(
            ANY_CODE,
            "^PlanExecutor error during aggregation",
            "Executor error during aggregate command on namespace: <ns>",
        ),
        Rule(
            ANY_CODE,
            r"error processing query: ns=.*?\n planner returned error :: caused by :: ",
            "",
        ),
        Rule(14, r"(expected types '\[[\w, ]*)'\]", r"\1]'"),
    )
    executor_in_write_errors = ("bulkWrite", "update", "delete")


PROFILE = _Profile()
