"""The facts in which one version of MongoDB differs from the others."""

from mongoemu.versions.registry import Span
from mongoemu.versions.rewording import Rewording


class Profile:
    """The values here are those of 8.0. Each version's module overrides some.

    Which commands, fields, operators and stages exist is not here: their own entries say that.
    """

    version = "8.0"  # also the feature compatibility version
    release = "8.0.23"  # the one whose answers were recorded
    wire_version = 25
    older_compatibility_versions: tuple[str, ...] = ("7.0", "7.3")
    reword = Rewording()

    # Writes
    executor_in_write_errors: tuple[str, ...] = ("bulkWrite",)  # commands that name that step

    def since(self, version: str) -> bool:
        """For a form of an operator or stage that came later than the operator or stage did."""
        return self.version in Span(since=version)
