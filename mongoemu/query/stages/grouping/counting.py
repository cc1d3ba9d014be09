"""$count and $sortByCount."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.paths import Path
from mongoemu.query.pipeline.parsing import compile_stage
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Alias, Batches, Stage
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import integer


@stage("$count", shown_as="$group", reusable=True, drops_scores=True)
def _count(name: Any, context: Context) -> Stage:
    if type(name) is not str or not name:
        code = 40157 if type(name) is str else 40156
        raise MongoError(code, "the count field must be a non-empty string")
    if name[0] == "$":
        raise MongoError(40158, "the count field cannot be a $-prefixed path")
    if "\0" in name:
        raise MongoError(40159, "the count field cannot contain a null byte")
    if "." in name:
        raise MongoError(40160, "the count field cannot contain '.'")
    if name == "_id" and context.profile.count_checks_name:
        raise MongoError(9039800, "the count field cannot be '_id'")
    if name == "_id":
        raise MongoError(15948, "a group's _id may only be specified once")

    return _Count(name)


class _Count(Stage):
    replaces = counts = True

    def __init__(self, field: str) -> None:
        self._field = field

    def needs(self) -> set[Path]:
        return set()

    def run(self, batches: Batches) -> Batches:
        count = 0
        for batch in batches:
            count += len(batch)
            yield []
        if count:
            yield [{self._field: integer(count)}]


@stage("$sortByCount", shown_as="$group", reusable=True, drops_scores=True)
def _sort_by_count(spec: Any, context: Context) -> Stage:
    message = (
        "the sortByCount field must be defined as a $-prefixed path "
        "or an expression inside an object"
    )
    if type(spec) is dict:
        if next(iter(spec), "")[:1] != "$":
            raise MongoError(40147, message)
    elif type(spec) is not str:
        raise MongoError(
            40149, "the sortByCount field must be specified as a string or as an object"
        )
    elif len(spec) < 2 or spec[0] != "$":
        raise MongoError(40148, message)
    group = compile_stage("$group", {"_id": spec, "count": {"$sum": 1}}, context)
    return Alias(group, compile_stage("$sort", {"count": -1}, context))
