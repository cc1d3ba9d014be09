"""MongoDB 8.0, from which the others are told apart."""

from mongoemu.versions.profile import Profile

PROFILE = Profile()
