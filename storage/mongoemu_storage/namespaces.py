"""The names of databases and collections."""

from typing import NamedTuple


class Namespace(NamedTuple):
    db: str
    name: str

    def __str__(self) -> str:
        return f"{self.db}.{self.name}" if self.name else self.db

    @classmethod
    def parse(cls, text: str) -> "Namespace":
        db, _, name = text.partition(".")
        return cls(db, name)


OPLOG = Namespace("local", "oplog.rs")
PROFILE = "system.profile"  # in each database
INTERNAL_DATABASES = ("admin", "config", "local")
SYSTEM_VIEWS = "system.views"
BUCKETS_PREFIX = "system.buckets."
