"""Privileges: actions, and the patterns of resources on which they are granted."""

from collections.abc import Iterable

from mongoemu.query.fields import BOOL, STRING, Fields, array_of
from mongoemu_storage.namespaces import BUCKETS_PREFIX, Namespace
from mongoemu_storage.values.errors import bad_value, unsupported
from mongoemu_storage.values.types import Document

Resource = Namespace | str
"""`CLUSTER`, `ANY_RESOURCE`, or a namespace in which an empty part stands for any."""

Grant = tuple[Resource, Iterable[str]]
Need = tuple[Resource, str]

CLUSTER = "cluster"
ANY_RESOURCE = "anyResource"
ANY_NORMAL = Namespace("", "")
ANY_BUCKETS = Namespace("", BUCKETS_PREFIX)
ANY_ACTION = "anyAction"
ROOT: Need = (ANY_RESOURCE, "root")
"""What only the role `root` and `anyAction` satisfy. This action is ours, and is never shown."""

_INTERNAL_DATABASES = ("config", "local")
_RESOURCE = Fields(
    {
        **dict.fromkeys((CLUSTER, ANY_RESOURCE), BOOL),
        **dict.fromkeys(("db", "collection", "system_buckets"), STRING),
    }
)
PRIVILEGE = Fields(
    {"resource": _RESOURCE, "actions": array_of(STRING)}, required=["actions", "resource"]
)


def database(db: str) -> Namespace:
    return Namespace(db, "")


def _patterns_matching(resource: Resource) -> list[Resource]:
    patterns: list[Resource] = [ANY_RESOURCE, resource]
    if isinstance(resource, Namespace):
        db, name = resource
        if name:
            patterns.append(Namespace("", name))
        if name.startswith(BUCKETS_PREFIX):
            patterns.append(ANY_BUCKETS)
        if not (name.startswith("system.") or (db == "local" and name.startswith("replset."))):
            patterns.append(database(db))
            if db not in _INTERNAL_DATABASES:
                patterns.append(ANY_NORMAL)
    return patterns


class Privileges:
    def __init__(self, grants: Iterable[Grant] = ()) -> None:
        self.granted: dict[Resource, set[str]] = {}
        for resource, actions in grants:
            self.granted.setdefault(resource, set()).update(actions)

    def allows(self, resource: Resource, action: str) -> bool:
        for pattern in _patterns_matching(resource):
            actions = self.granted.get(pattern, ())
            if action in actions or ANY_ACTION in actions:
                return True
        return False

    def touches(self, target: Namespace) -> bool:
        """Whether there is any privilege on the collection, or on anything in the database."""
        return not self.granted.keys().isdisjoint(_patterns_matching(target)) or (
            not target.name
            and any(isinstance(r, Namespace) and r.db in ("", target.db) for r in self.granted)
        )

    def revoke(self, other: "Privileges") -> None:
        for resource, actions in other.granted.items():
            self.granted.get(resource, set()).difference_update(actions)

    def documents(self) -> list[Document]:
        return [
            {"resource": _resource_document(resource), "actions": shown}
            for resource, actions in self.granted.items()
            if (shown := sorted(actions - {ROOT[1]}))
        ]


def _resource_document(resource: Resource) -> Document:
    if resource == ANY_BUCKETS:
        return {"system_buckets": ""}
    if isinstance(resource, Namespace):
        return {"db": resource.db, "collection": resource.name}
    return {resource: True}


def parse_grant(privilege: Document) -> Grant:
    """Parse a privilege that `PRIVILEGE` has checked."""
    spec = privilege["resource"]
    for kind in (CLUSTER, ANY_RESOURCE):
        if kind in spec:
            if not spec[kind]:
                raise bad_value(f"resource: {{{kind}: false}} must be true")
            for other in spec.keys() - {kind}:
                message = f"resource: {{{kind}: true}} conflicts with resource type '{other}'"
                raise bad_value(message)
            return kind, privilege["actions"]
    if "system_buckets" in spec:
        raise unsupported("privileges on system_buckets")
    if "db" not in spec or "collection" not in spec:
        raise bad_value("resource pattern must contain 'collection' or 'systemBuckets' specifier")
    return Namespace(spec["db"], spec["collection"]), privilege["actions"]
