"""The functions and values in `system.js`, which `$where` and `mapReduce` see as globals."""

from mongoemu.query.context import Context
from mongoemu_storage.records import documents_of
from mongoemu_storage.values.types import Document


def stored_globals(context: Context) -> Document:
    table = context.environment.table(context.namespace._replace(name="system.js"))
    return {
        entry["_id"]: entry["value"]
        for records in (() if table is None else table.scan())
        for entry in documents_of(records)
        if type(entry["_id"]) is str and "value" in entry
    }
