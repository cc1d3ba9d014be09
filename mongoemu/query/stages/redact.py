"""$redact: an expression decides for each object, from the root down, whether it stays."""

from typing import Any

from mongoemu.query.context import METADATA, Context, Variable
from mongoemu.query.expressions import compile_expression
from mongoemu.query.expressions.messages import render_value
from mongoemu.query.stages.registry import Stage, each_batch, stage
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import MISSING, Document

_NESTED = frozenset({dict, list})
_VERDICTS = ("keep", "descend", "prune")


@stage("$redact", in_change_stream=True)
def _redact(spec: Any, context: Context) -> Stage:
    current = Variable()
    verdicts = {verdict.upper(): Variable(verdict, constant=True) for verdict in _VERDICTS}
    judge = compile_expression(spec, context.scope({"CURRENT": current, **verdicts})).evaluate

    def redact(value: Any, root: Document) -> Any:
        if type(value) is list:
            return [kept for item in value if (kept := redact(item, root)) is not MISSING]
        if type(value) is not dict:
            return value
        current.value = value
        verdict = judge(root)
        if type(verdict) is not str or verdict not in _VERDICTS:
            raise MongoError(
                17053,
                "$redact's expression should not return anything aside from the variables "
                f"$$KEEP, $$DESCEND, and $$PRUNE, but returned {render_value(verdict)}",
            )
        if verdict != "descend":
            return value if verdict == "keep" else MISSING
        return {
            name: kept
            for name, item in value.items()
            if (kept := redact(item, root) if type(item) in _NESTED and name != METADATA else item)
            is not MISSING
        }

    return each_batch(
        lambda batch: [kept for root in batch if (kept := redact(root, root)) is not MISSING]
    )
