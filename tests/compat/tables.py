"""The vocabulary in which cases are written. The collection under test is always `c`."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from bson import Decimal128, Int64, ObjectId

from mongoemu.versions import VERSIONS, Span
from tests.compat.notation import show

L = Int64
D = Decimal128
NAN = float("nan")
INF = float("inf")
OID = ObjectId("5f156b3f0de1faaef1b3df83")

# Placeholders in commands, filled in when the case runs.
DB = "<db>"  # the case's database, also inside a longer string: f"{DB}.c"
CURSOR = "<cursor>"  # the id of the last open cursor
TOKEN = "<token>"  # the _id of the last change event
SESSION = {"id": "<session>"}
OTHER_SESSION = {"id": "<other session>"}


def date(text):
    return datetime.fromisoformat(text)


@dataclass
class Case:
    """Commands to run on the given collections. Every reply is part of the answer."""

    commands: list
    collections: dict = field(default_factory=dict)
    indexes: list = field(default_factory=list)  # on `c`
    reads_only: bool = False  # so the next case may keep the collections
    drain: bool = False  # read cursors to their end, and answer with the documents alone
    unordered: bool = False  # sort each batch before comparing
    ignore: tuple = ()  # fields whose values may differ, at any depth; "errmsg" is one
    keep: tuple = ()  # if given, the only top-level fields of a successful reply to compare
    versions: tuple = VERSIONS  # see `only`

    @cached_property
    def setup(self):
        return show([self.collections, self.indexes])

    @cached_property
    def text(self):
        return show(self.commands)

    @cached_property
    def digest(self):
        options = (self.drain, self.unordered, self.ignore, self.keep)
        text = f"{self.setup}{self.text}{options}"
        return hashlib.sha1(text.encode(errors="surrogateescape")).hexdigest()[:10]


def only(cases, since=None, until=None):
    """The cases, for the versions from `since` and before `until` alone."""
    versions = tuple(version for version in VERSIONS if version in Span(since, until))
    return [replace(case, versions=versions) for case in cases]


def _collections(documents, others):
    """Documents without an `_id` are numbered from 1."""
    named = {"c": documents, **(others or {})}
    return {
        name: [d if "_id" in d else {"_id": n, **d} for n, d in enumerate(rows, 1)]
        for name, rows in named.items()
        if rows is not None
    }


def _indexes(indexes):
    """Each is a key pattern, or a whole specification with its `key`."""
    specs = [index if "key" in index else {"key": index} for index in indexes]
    return [{"name": f"index{n}", **spec} for n, spec in enumerate(specs)]


def script(*commands, documents=None, others=None, indexes=(), **how):
    """Any commands. One with `"$db": "admin"` runs there."""
    return Case(list(commands), _collections(documents, others), _indexes(indexes), **how)


def _split(options):
    names = ("others", "indexes", "unordered", "ignore")
    return {name: options.pop(name) for name in names if name in options}


def find(documents, query, **options):
    """Options are the command's, and `others`, `indexes`, `unordered` and `ignore`."""
    how = _split(options)
    command = {"find": "c", "filter": query, **options}
    return script(command, documents=documents, reads_only=True, drain=True, **how)


def matching(documents, query, **options):
    """A `find` that answers with the matching `_id`s alone."""
    return find(documents, query, projection={"_id": 1}, **options)


def pipeline(documents, stages, **options):
    how = _split(options)
    command = {"aggregate": "c", "pipeline": stages, "cursor": {}, **options}
    return script(command, documents=documents, reads_only=True, drain=True, **how)


def expression(spec, document=None, **options):
    return pipeline([document or {}], [{"$project": {"_id": 0, "r": spec}}], **options)


def update(documents, query, change, **options):
    """Options are the statement's. The answer is the reply, then the collection."""
    how = _split(options)
    command = {"update": "c", "updates": [{"q": query, "u": change, **options}]}
    return script(command, {"find": "c"}, documents=documents, drain=True, **how)
