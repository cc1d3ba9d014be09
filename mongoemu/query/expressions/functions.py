"""`$function`: an operator that the user writes in JavaScript."""

from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.expressions.parser import parse, parse_literal
from mongoemu.query.expressions.registry import call, special
from mongoemu.query.expressions.tree import Expression
from mongoemu.query.javascript.sandbox import Sandbox, source_of
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import type_name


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
    sandbox = Sandbox(context)

    def run(arguments: Any) -> Any:
        if type(arguments) is not list:
            raise MongoError(31266, "The args field must be of type array")
        return sandbox.call(source, *arguments)

    return call("$function", run, [operand], costly=True, fold=False)
