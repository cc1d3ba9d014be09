"""What differs between MongoDB's versions, as data. Each server has one `Profile`."""

from importlib import import_module

from mongoemu.versions.profile import Profile
from mongoemu.versions.registry import ALWAYS, Registry, Span

__all__ = ["ALWAYS", "DEFAULT", "VERSIONS", "Profile", "Registry", "Span", "profile_of"]

VERSIONS = ("7.0", "8.0", "8.3")


def profile_of(version: str) -> Profile:
    if version not in VERSIONS:
        raise ValueError(
            f"mongoemu does not support MongoDB {version}; it answers as {', '.join(VERSIONS)}"
        )
    profile: Profile = import_module(f"{__name__}.v{version.replace('.', '_')}").PROFILE
    return profile


DEFAULT = profile_of("8.0")
