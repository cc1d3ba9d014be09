"""What a change did, in the words of events: `updateDescription` and `operationDescription`."""

import re
from typing import Any

from mongoemu_storage.log.entries import Change
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import Document

_Path = tuple[str | int, ...]  # an int is a place in an array
_NUMERIC = re.compile("0|[1-9][0-9]*")
_MODIFIABLE = ("expireAfterSeconds", "hidden", "prepareUnique")


def update_description(diff: Document, disambiguate: bool) -> Document:
    """An update event's `updateDescription`, made from mongod's `$v: 2` diff."""
    if len(diff) == 1 and not disambiguate and (changed := diff.get("u") or diff.get("i")):
        return {"updatedFields": changed, "removedFields": [], "truncatedArrays": []}
    walk = _DiffWalk(disambiguate)
    walk.document(diff, ())
    description = {
        "updatedFields": walk.updated,
        "removedFields": walk.removed,
        "truncatedArrays": walk.truncated,
    }
    return description | {"disambiguatedPaths": walk.ambiguous} if disambiguate else description


class _DiffWalk:
    __slots__ = ("ambiguous", "disambiguate", "removed", "truncated", "updated")

    def __init__(self, disambiguate: bool) -> None:
        self.disambiguate = disambiguate
        self.updated: Document = {}
        self.removed: list[str] = []
        self.truncated: list[Document] = []
        self.ambiguous: Document = {}

    def document(self, diff: Document, path: _Path) -> None:
        for section in ("u", "i"):
            for name, value in diff.get(section, {}).items():
                self.updated[self._dotted((*path, name))] = value
        for name in diff.get("d", ()):
            self.removed.append(self._dotted((*path, name)))
        for section, inner in diff.items():
            if section[0] == "s":
                self._nested(inner, (*path, section[1:]))

    def _nested(self, diff: Document, path: _Path) -> None:
        if "a" not in diff:
            self.document(diff, path)
            return
        for section, inner in diff.items():
            if section == "l":
                self.truncated.append({"field": self._dotted(path), "newSize": inner})
            elif section[0] == "u":
                self.updated[self._dotted((*path, int(section[1:])))] = inner
            elif section[0] == "s":
                self._nested(inner, (*path, int(section[1:])))

    def _dotted(self, path: _Path) -> str:
        dotted = ".".join(map(str, path))
        if self.disambiguate and any(
            "." in part or (depth and _NUMERIC.fullmatch(part))
            for depth, part in enumerate(path)
            if isinstance(part, str)
        ):
            self.ambiguous[dotted] = list(path)
        return dotted


def namespace_fields(namespace: Namespace) -> Document:
    return {"db": namespace.db, "coll": namespace.name} if namespace.name else {"db": namespace.db}


def operation_description(change: Change) -> Document | None:
    """The `operationDescription` of a change to the catalog, or None for a drop."""
    detail: Any = change.detail
    match change.kind:
        case "create":
            id_index = detail["idIndex"]
            implied = id_index is None or "clustered" in id_index
            return {**detail["options"], **({} if implied else {"idIndex": id_index})}
        case "startIndexBuild" | "createIndexes" | "dropIndexes":
            return {"indexes": detail["indexes"]}
        case "modify":
            return _effective_change(detail)
        case "rename":
            replaced = {"dropTarget": detail["dropTarget"]} if "dropTarget" in detail else {}
            return {"to": namespace_fields(Namespace.parse(detail["to"])), **replaced}
    return None


def state_before(change: Change) -> Document:
    """The collection's and the index's options from before a `collMod`."""
    detail: Any = change.detail
    state = {"collectionOptions": {"uuid": change.source.uuid, **change.source.options}}
    wanted = _effective_change(detail).get("index", {})
    for spec in detail["previousIndexes"]:
        if spec["name"] == wanted.get("name"):
            before = {"hidden": False, "prepareUnique": False, **spec}
            state["indexOptions"] = {
                name: before[name] for name in _MODIFIABLE if name in wanted and name in before
            }
    return state


def _effective_change(detail: Document) -> Document:
    """A `collMod`'s fields as mongod logs them: the index by name, without flags it already had."""
    change = dict(detail["change"])
    wanted = change.get("index", {})
    for old, new in zip(detail["previousIndexes"], detail["indexes"]) if wanted else ():
        if old["name"] == wanted.get("name") or old["key"] == wanted.get("keyPattern"):
            options = {
                name: wanted[name]
                for name in (*_MODIFIABLE, "unique", "forceNonUnique")
                if name in wanted and (name == "expireAfterSeconds" or _differs(name, old, new))
            }
            change["index"] = {"name": old["name"], **options}
            if not options:
                del change["index"]
            break
    return change


def _differs(option: str, old: Document, new: Document) -> bool:
    name = "unique" if option == "forceNonUnique" else option
    return bool(old.get(name)) != bool(new.get(name))
