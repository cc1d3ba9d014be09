"""`$function`: an operator that the user writes in JavaScript."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.parser import parse, parse_literal
from mongoemu.query.expressions.registry import special
from mongoemu.query.expressions.tree import Call, Expression
from mongoemu.query.javascript.sandbox import Sandbox, source_of
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document, type_name


class _Function(Call):
    """A script may keep state, so unlike other operators it is never run twice for a document."""

    __slots__ = ("_sandbox", "_source")

    def __init__(self, source: str, operand: Expression, sandbox: Sandbox) -> None:
        def evaluate(document: Document) -> Any:
            arguments = operand.evaluate(document)
            if type(arguments) is not list:
                raise MongoError(31266, "The args field must be of type array")
            return sandbox.call(source, *arguments)

        super().__init__("$function", [operand], evaluate, costly=True)
        self._source = source
        self._sandbox = sandbox

    def column(self, documents: list[Document]) -> list[Any]:
        (operand,) = self.operands
        try:
            argument_lists = [] if operand.costly else operand.column(documents)
        except MongoError:  # a call for an earlier document may fail first
            argument_lists = []
        if kinds_of(argument_lists) == {list}:
            return self._sandbox.call_each(self._source, argument_lists)
        return super().column(documents)


@special("$function")
def function(spec: Any, context: Context) -> Expression:
    if type(spec) is not dict:
        message = f"$function requires an object as an argument, found: {type_name(spec)}"
        raise MongoError(31260, message)
    if "body" not in spec:
        raise MongoError(31261, "The body function must be specified.")
    body = parse_literal(spec["body"], context)
    if body is None:
        raise MongoError(31432, "The body function must be a constant expression")
    source = source_of(body.value)
    if source is None:
        raise MongoError(31262, "The body function must evaluate to type string or code")
    if "args" not in spec:
        raise MongoError(31263, "The args field must be specified.")
    operand = parse(spec["args"], context)
    if "lang" not in spec:
        raise MongoError(31418, "The lang field must be specified.")
    if type(spec["lang"]) is not str or spec["lang"] != "js":
        raise MongoError(31419, "Currently the only supported language specifier is 'js'.")
    return _Function(source, operand, Sandbox(context))
