"""Expressions as mongod's slot-based engine evaluates them.

It evaluates all of an operator's operands, and then looks for nulls and faults in an order of its
own. What passes those checks gives what the classic operator gives.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from mongoemu.query.context import Context, Variable
from mongoemu.query.expressions.dates.operands import DATE_PARTS
from mongoemu.query.expressions.parser import Parser, parse
from mongoemu.query.expressions.tree import Call, Constant, Expression
from mongoemu.query.slot_engine.checks import CHECKS, EACH, Check, checks_of
from mongoemu.query.slot_engine.errors import slot_error
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_LAST_FIRST = frozenset(
    {"$add", "$multiply", "$concat", "$concatArrays", *DATE_PARTS}
    | {"$setUnion", "$setIntersection", "$setDifference", "$setEquals", "$setIsSubset"}
)
_NOT_OPERANDS = ("onNull", "onError")


def move_to_slots(operation: Call, always: bool) -> None:
    """Make an expression behave as in the slot-based engine. Unless `always`, the faster classic
    form runs first, and the slot-based one only if that gives null or fails."""
    assert operation.source is not None
    spec, context = operation.source
    classic = operation.evaluate
    in_slots = cache(lambda: parse(spec, _scope(context, _parse_in_slots)).evaluate)

    def evaluate(document: Document) -> Any:
        try:
            value = classic(document)
        except MongoError:
            value = None
        # After a null the classic engine skips operands, whose errors the slot-based engine raises.
        return in_slots()(document) if value is None else value

    operation.replace(in_slots() if always else evaluate, batched=not always)


def _scope(context: Context, parse_operator: Callable[..., Expression] | None) -> Context:
    inner = context.scope({})
    inner.parse_operator = parse_operator
    return inner


def _parse_in_slots(name: str, parser: Parser, spec: Any, context: Context) -> Expression:
    if name == "$let":  # a variable that nothing reads is never evaluated
        spec = spec | {"vars": _variables_read(spec, context)}
    if name not in CHECKS:
        return _with_slot_errors(name, parser(spec, context))
    written = _written_operands(name, spec)
    operands = {
        key: parse(item, context) for key, item in written.items() if key not in _NOT_OPERANDS
    }
    cells = {
        key: Variable(operand.value, constant=True) if type(operand) is Constant else Variable()
        for key, operand in operands.items()
    }
    # Users' variables cannot start with a capital, so these names never shadow one.
    scope = context.scope({f"Slot{key}": cell for key, cell in cells.items()})
    bound = written | {key: f"$$Slot{key}" for key in cells}
    by_name = _takes_names(name)
    classic = _with_slot_errors(name, parser(bound if by_name else [*bound.values()], scope))
    if type(classic) is Constant:
        return classic
    checks = [
        (check, key)
        for check in checks_of(name, context.profile)
        for key in cells
        if check.operand in (key, EACH) and check.constant in (None, cells[key].constant)
    ]
    order = list(cells)[::-1] if name in _LAST_FIRST else list(cells)
    narrows = name == "$isoWeekYear" and context.profile.slot_iso_year_is_int

    def evaluate(document: Document) -> Any:
        for key in order:
            cells[key].value = operands[key].evaluate(document)
        for check, key in checks:
            if check.applies(cells) and not check.holds(cells[key].value):
                return _outcome(name, check, written, context).evaluate(document)
        value = classic.evaluate(document)
        return int(value) if narrows else value

    return Call(name, [*operands.values(), classic], evaluate)


def _variables_read(let: Document, context: Context) -> Document:
    """The definitions of those of a `$let`'s variables that its body reads."""
    cells = {name: Variable() for name in let["vars"]}
    read = parse(let["in"], _scope(context, None).scope(cells)).variables()
    return {name: let["vars"][name] for name, cell in cells.items() if cell in read}


def _written_operands(name: str, spec: Any) -> dict[Any, Any]:
    """The operands as written, keyed by name or by position as in `checks`."""
    items = spec if type(spec) is list else [spec]
    if name in DATE_PARTS and not (type(spec) is dict and "date" in spec):
        return {"date": items[0]}
    return spec if _takes_names(name) else dict(enumerate(items))


def _takes_names(name: str) -> bool:
    return any(type(check.operand) is str for check in CHECKS[name])


def _outcome(name: str, check: Check, written: Document, context: Context) -> Expression:
    if check.fallback in written:
        return parse(written[check.fallback], context)
    if not check.code:
        return Constant(check.value)
    raise MongoError(check.code, check.message.format(op=name, name=name[1:], key=check.operand))


def _with_slot_errors(name: str, classic: Expression) -> Expression:
    if not isinstance(classic, Call):
        return classic

    def evaluate(document: Document) -> Any:
        try:
            return classic.evaluate(document)
        except MongoError as error:
            raise slot_error(error, name) from None

    return Call(name, [classic], evaluate)
