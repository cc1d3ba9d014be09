"""`$accumulator`: an accumulator that the user writes in JavaScript."""

from typing import Any

from mongoemu.query.accumulators.registry import Accumulator, State, accumulator
from mongoemu.query.context import Context
from mongoemu.query.expressions import Constant, compile_expression
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu.query.javascript.sandbox import Sandbox, source_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import type_name

_FUNCTIONS = ("init", "accumulate", "merge", "finalize")
_REQUIRED = {"init": 4544707, "accumulate": 4544708, "merge": 4544709, "accumulateArgs": 4544710}


@accumulator("$accumulator")
class _Scripted(Accumulator):
    """`merge` is checked and never called: groups are not split, over shards or to disk."""

    def __init__(self, name: str, spec: Any, context: Context) -> None:
        if type(spec) is not dict:
            message = f"$accumulator expects an object as an argument; found: {type_name(spec)}"
            raise MongoError(4544703, message)
        self.sources = {}
        for field, value in spec.items():
            if field in _FUNCTIONS:
                self.sources[field] = _parse_function(field, value, context)
            elif field == "lang":
                _check_language(value)
            elif field not in ("initArgs", "accumulateArgs"):
                raise MongoError(4544706, f"$accumulator got an unexpected field: {field}")
        for field, code in _REQUIRED.items():
            if field not in spec:
                raise MongoError(code, f"$accumulator missing required argument '{field}'")
        self.init_arguments = compile_expression(spec.get("initArgs", []), context)
        super().__init__(name, spec["accumulateArgs"], context)
        self.sandbox = Sandbox(context)

    def start(self, group_id: Any) -> State:
        arguments = self.init_arguments.evaluate(group_id if type(group_id) is dict else {})
        _check_array(4544711, "initArgs", arguments)
        return _ScriptState(self, self.sandbox.call(self.sources["init"], *arguments))


class _ScriptState(State):
    __slots__ = ("script", "state")

    def __init__(self, script: _Scripted, state: Any) -> None:
        self.script = script
        self.state = state

    def extend(self, values: list[Any]) -> None:
        for arguments in values:
            _check_array(4544712, "accumulateArgs", arguments)
        self.state = self.script.sandbox.fold(self.script.sources["accumulate"], self.state, values)

    def value(self) -> Any:
        finalize = self.script.sources.get("finalize")
        return self.state if finalize is None else self.script.sandbox.call(finalize, self.state)


def _parse_function(field: str, spec: Any, context: Context) -> str:
    expression = compile_expression(spec, context)
    if type(expression) is not Constant:
        raise MongoError(4544701, f"$accumulator '{field}' must be a constant expression")
    source = source_of(expression.value)
    if source is None:
        raise MongoError(4544702, f"$accumulator '{field}' must be a String or Code")
    return source


def _check_language(language: Any) -> None:
    if type(language) is not str:
        message = f"$accumulator lang must be a string; found: {type_name(language)}"
        raise MongoError(4544704, message)
    if language != "js":
        raise MongoError(4544705, "$accumulator only supports lang: 'js'")


def _check_array(code: int, field: str, value: Any) -> None:
    if type(value) is not list:
        message = f"$accumulator {field} must evaluate to an array: {render_value(value)}"
        raise MongoError(code, message)
