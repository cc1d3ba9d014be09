"""The functions and values in `system.js`, which `$where` and `mapReduce` see as globals."""

from mongoemu.query.context import Context
from mongoemu.query.pipeline import compile_pipeline
from mongoemu_storage.values.types import Document


def stored_globals(context: Context) -> Document:
    scope = context.scope({}, context.namespace._replace(name="system.js"))
    return {
        entry["_id"]: entry["value"]
        for batch in compile_pipeline([], scope).read()
        for entry in batch
        if type(entry["_id"]) is str and "value" in entry
    }
