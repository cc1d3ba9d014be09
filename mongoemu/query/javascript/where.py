"""`$where`: a filter that the user writes in JavaScript."""

from typing import Any

from bson import Code

from mongoemu.query.context import Context
from mongoemu.query.filters.nodes import Mask, Matcher
from mongoemu.query.javascript.narrowing import fields_read, narrowed
from mongoemu.query.javascript.sandbox import Sandbox, source_of
from mongoemu.query.javascript.stored import stored_globals
from mongoemu.query.metadata import own_fields
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document


class Where(Matcher):
    __slots__ = ("fields", "sandbox", "source")
    operator = "$where"

    def __init__(self, operand: Any, context: Context) -> None:
        source = source_of(operand)
        if source is None:
            if type(operand) is Code:
                message = "$where no longer supports deprecated BSON type CodeWScope"
                raise MongoError(4649201, message)
            raise bad_value("$where got bad type")
        if not source:
            raise bad_value("code for $where cannot be empty")
        if not context.environment.runs_javascript:
            raise MongoError(6108304, "no globalScriptEngine in $where parsing")
        self.source = source
        self.sandbox = Sandbox(context)
        self.sandbox.define(stored := stored_globals(context))
        self.sandbox.compile(source)
        self.fields = None if stored else fields_read(source)  # stored functions may read `obj`

    def matches(self, document: Document) -> bool:
        return self.mask([document])[0]

    def mask(self, documents: list[Document]) -> Mask:
        return self.sandbox.test(
            self.source, narrowed(list(map(own_fields, documents)), self.fields)
        )

    def serialize(self) -> Document:
        return {"$where": Code(self.source)}
