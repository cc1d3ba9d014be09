"""MongoDB 8.0, whose values are the defaults of `Profile`."""

from mongoemu.versions.profile import Profile

PROFILE = Profile()
