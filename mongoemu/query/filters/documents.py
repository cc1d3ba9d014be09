"""Nodes that test a document as a whole: `$expr`, `$jsonSchema` and `$sampleRate`."""

from typing import TYPE_CHECKING, Any

from mongoemu.query.context import Context
from mongoemu.query.filters.nodes import Mask, Matcher
from mongoemu.query.metadata import own_fields, without_metadata
from mongoemu_storage.values.types import Document, is_true

if TYPE_CHECKING:
    from mongoemu.query.expressions import Expression
    from mongoemu.query.schemas import Schema


class ExprMatch(Matcher):
    __slots__ = ("_context", "expression", "spec")
    operator = "$expr"

    def __init__(self, spec: Any, expression: "Expression", context: Context) -> None:
        self._context = context
        self.spec = spec
        self.expression = expression

    def matches(self, document: Document) -> bool:
        return is_true(self.expression.evaluate(document))

    def mask(self, documents: list[Document]) -> Mask:
        return [v if type(v) is bool else is_true(v) for v in self.expression.column(documents)]

    def serialize(self) -> Document:
        from mongoemu.query.expressions.serialization import serialize

        return {"$expr": serialize(self.spec, self._context)}


class SchemaMatch(Matcher):
    __slots__ = ("context", "schema", "spec")
    operator = "$jsonSchema"

    def __init__(self, spec: Document, schema: "Schema", context: Context) -> None:
        self.spec = spec
        self.schema = schema
        self.context = context

    def matches(self, document: Document) -> bool:
        return not self.schema.violations(own_fields(document))

    def mask(self, documents: list[Document]) -> Mask:
        return self.schema.mask(without_metadata(documents, self.context))

    def serialize(self) -> Document:
        return {"$jsonSchema": self.spec}


class SampleRate(Matcher):
    __slots__ = ("_context", "rate")
    operator = "$sampleRate"

    def __init__(self, rate: float, context: Context) -> None:
        self._context = context
        self.rate = rate

    def matches(self, document: Document) -> bool:
        return self._context.environment.chance.random.random() < self.rate

    def serialize(self) -> Document:
        return {"$expr": {"$lt": [{"$rand": {}}, {"$const": self.rate}]}}
