"""The names of databases and collections."""

from typing import NamedTuple

from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError


class Namespace(NamedTuple):
    db: str
    name: str

    def __str__(self) -> str:
        return f"{self.db}.{self.name}" if self.name else self.db

    @property
    def is_oplog(self) -> bool:
        return self.db == "local" and self.name.startswith("oplog.")

    @classmethod
    def parse(cls, text: str) -> "Namespace":
        db, _, name = text.partition(".")
        return cls(db, name)


OPLOG = Namespace("local", "oplog.rs")
CLUSTER_PARAMETERS = Namespace("local", "system.parameters")  # one document, a field for each
PROFILE = "system.profile"  # in each database
INTERNAL_DATABASES = ("admin", "config", "local")
SYSTEM_VIEWS = "system.views"
BUCKETS_PREFIX = "system.buckets."


def check_collection_name(name: str) -> None:
    if "\0" in name:
        raise MongoError(codes.InvalidNamespace, "namespaces cannot have embedded null characters")
    if name[:1] == ".":
        raise MongoError(codes.InvalidNamespace, f"Collection names cannot start with '.': {name}")
