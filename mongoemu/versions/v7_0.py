"""How MongoDB 7.0 differs from 8.0."""

from mongoemu.versions.profile import Profile


class _Profile(Profile):
    version = "7.0"
    release = "7.0.34"
    wire_version = 21
    older_compatibility_versions = ("6.0", "6.3")


PROFILE = _Profile()
