"""How MongoDB 8.3 differs from 8.0."""

from mongoemu.versions.profile import Profile


class _Profile(Profile):
    version = "8.3"
    release = "8.3.7"
    wire_version = 28
    older_compatibility_versions = ("8.0", "8.2")


PROFILE = _Profile()
