"""Decorators that make a function of values into an operator.

They check the operands' number or names, deal with nulls, fold constants and evaluate batches.
Each returns its function unchanged. A new family module is listed in `parser._FAMILIES`.
Each takes `since` and `until` for an operator that some version of MongoDB lacks; see `Span`.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby, takewhile
from typing import Any, Final, TypeVar

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import (
    Columnwise,
)
from mongoemu.query.expressions.parser import OPERATORS, Parser, parse
from mongoemu.query.expressions.tree import Call, Constant, Evaluator, Expression
from mongoemu.versions import Span
from mongoemu_storage.values import codes
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import (
    MISSING,
    UNDEFINED,
    Document,
    Missing,
    Undefined,
    type_name,
)

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

Complaint = tuple[int, str]
"""An error's code and message, in which `{op}`, `{name}` and `{type}` are filled in."""

ABSENT: Final[Any] = object()
"""The value of an optional operand that was not written, as opposed to one that is missing."""

NULLISH_TYPES: Final[frozenset[type]] = frozenset({type(None), Missing, Undefined})


def special(
    name: str, *, optimized: bool = True, since: str | None = None, until: str | None = None
) -> Callable[[Parser], Parser]:
    """Register an operator that parses its own operands: `(spec, context) -> Expression`.

    Unless it is `optimized`, mongod folds no constants inside it, so their errors come at run time.
    """

    def register(parser: Parser) -> Parser:
        entry = parser if optimized else partial(_parse_unoptimized, parser)
        OPERATORS.add(name, entry, Span(since, until))
        return parser

    return register


def _parse_unoptimized(parser: Parser, spec: Any, context: Context) -> Expression:
    expression = parser(spec, context.unoptimized())
    assert isinstance(expression, Call)
    expression.failure = None
    return expression


def operator(
    name: str,
    arity: int | tuple[int, int] = 1,
    *,
    null: bool = False,
    collated: bool = False,
    costly: bool = False,
    required: int | None = None,
    turns: Sequence[int] = (),
    reported_as: str | None = None,
    columnwise: Columnwise | None = None,
    **span: str,
) -> Callable[[F], F]:
    """Register `function(*values)` as an operator. `arity` is a count or (least, most).

    With `null`, any null, undefined or missing operand gives null. With `collated`, the function's
    first parameter is the collator, and a collation disables `columnwise`. Errors call the operator
    `reported_as`. For `turns` and `required` (by default the least arity), see `call`.
    """
    if required is None and isinstance(arity, tuple):
        required = arity[0]

    def register(function: F) -> F:
        @special(name, optimized=True, **span)
        def parser(spec: Any, context: Context) -> Expression:
            operands = parse_operands(reported_as or name, spec, context, arity)
            bound = partial(function, context.collator) if collated else function
            quick = None if collated and context.collator else columnwise
            return call(
                name,
                bound,
                operands,
                null=null,
                costly=costly,
                required=required,
                turns=turns,
                columnwise=quick,
            )

        return function

    return register


def variadic(
    name: str,
    *,
    collated: bool = False,
    associative: bool = False,
    commutative: bool = False,
    columnwise: Columnwise | None = None,
    **span: str,
) -> Callable[[F], F]:
    """Register `function(values)` as an operator with any number of operands.

    `values` evaluates each on demand, so iterate it once. For `associative` and `commutative`, see
    `rearranged`.
    """

    def register(function: F) -> F:
        @special(name, optimized=True, **span)
        def parser(spec: Any, context: Context) -> Expression:
            bound = partial(function, context.collator) if collated else function
            operands = parse_operands(name, spec, context)
            if (associative or commutative) and context.optimizes:
                operands = rearranged(name, bound, operands, commutative)
            return call_lazily(
                name, bound, operands, None if collated and context.collator else columnwise
            )

        return function

    return register


class Arguments:
    """An operator's named operands, in order. A required one has the error for leaving it out.

    mongod parses each operand as it meets it, or with `names_first` checks all the names first.
    """

    __slots__ = ("names", "names_first", "not_object", "unknown")

    def __init__(
        self,
        names: Mapping[str, Complaint | None],
        *,
        not_object: Complaint = (codes.FailedToParse, "{op} requires an object"),
        unknown: Complaint,
        names_first: bool = False,
    ) -> None:
        self.names_first = names_first
        self.names = names
        self.not_object = not_object
        self.unknown = unknown

    def check(self, op: str, spec: Any) -> Document:
        if type(spec) is not dict:
            raise _complain(self.not_object, op, "", spec)
        for name in spec:
            if name not in self.names:
                raise _complain(self.unknown, op, name, spec)
        for name, complaint in self.names.items():
            if complaint is not None and name not in spec:
                raise _complain(complaint, op, name, spec)
        return spec

    def parse(self, op: str, spec: Any, context: Context) -> list[Expression]:
        """The operands in their declared order, with a constant `ABSENT` for each left out."""
        if self.names_first or type(spec) is not dict:
            self.check(op, spec)
        known = takewhile(self.names.__contains__, spec)
        given = {name: parse(spec[name], context) for name in known}
        self.check(op, spec)
        return [given.get(name) or Constant(ABSENT) for name in self.names]


REQUIRED: Final[Complaint] = (codes.FailedToParse, "Missing '{name}' parameter to {op}")


def named_arguments(**names: Complaint | None) -> Arguments:
    """`Arguments` with the error texts that `$convert` and newer operators share."""
    not_object = "{op} expects an object of named arguments but found: {type}"
    return Arguments(
        names,
        not_object=(codes.FailedToParse, not_object),
        unknown=(codes.FailedToParse, "{op} found an unknown argument: {name}"),
    )


def named(
    name: str,
    arguments: Arguments,
    *,
    null: bool = False,
    collated: bool = False,
    fold: bool = True,
    required: int | None = None,
    **span: str,
) -> Callable[[F], F]:
    """Register `function(*values)` as an operator with named operands, in `arguments`' order."""

    def register(function: F) -> F:
        @special(name, optimized=True, **span)
        def parser(spec: Any, context: Context) -> Expression:
            bound = partial(function, context.collator) if collated else function
            return call(
                name,
                bound,
                arguments.parse(name, spec, context),
                null=null,
                fold=fold,
                required=required,
            )

        return function

    return register


def parse_operands(
    name: str, spec: Any, context: Context, arity: int | tuple[int, int] | None = None
) -> list[Expression]:
    """Parse an array of operands, or a single one without the array, and check their number."""
    operands = [parse(item, context) for item in (spec if type(spec) is list else [spec])]
    count = len(operands)
    if isinstance(arity, tuple):
        if not arity[0] <= count <= arity[1]:
            raise MongoError(
                28667,
                f"Expression {name} takes at least {arity[0]} arguments, and at most {arity[1]}, "
                f"but {count} were passed in.",
            )
    elif arity is not None and count != arity:
        message = f"Expression {name} takes exactly {arity} arguments. {count} were passed in."
        raise MongoError(16020, message)
    return operands


def call(
    name: str,
    function: Function,
    operands: Sequence[Expression],
    *,
    null: bool = False,
    costly: bool = False,
    fold: bool = True,
    required: int | None = None,
    turns: Sequence[int] = (),
    columnwise: Columnwise | None = None,
) -> Expression:
    """The expression `function(*values)`. `columnwise` is a faster form for whole columns.

    Without `fold`, constant operands are not folded, so their errors come at run time. If only the
    first few operands are `required`, the function must accept just those. `turns` lists the
    operands' indexes in the order in which mongod evaluates them; unless `null` is set, each is
    checked before the next is evaluated, and a null ends the evaluation.
    """
    guarded = _null_on_null(function) if null else function

    def batch(documents: list[Document]) -> list[Any]:
        columns = [operand.view(documents) for operand in operands]
        if columnwise and (results := columnwise(*columns)):
            return results
        if null and all(map(NULLISH_TYPES.isdisjoint, map(kinds_of, columns))):
            return list(map(function, *columns))
        return list(map(guarded, *columns))

    if turns and any(isinstance(operand, Call) for operand in operands):
        evaluate = _caller_in_turns(guarded, operands, turns, stops=not null)
    elif required is None or required == len(operands):
        evaluate = _caller(guarded, operands)
    else:
        evaluate = _lenient_caller(guarded, operands, required)
    operation = Call(name, operands, evaluate, batch, costly)
    return operation.folded() if fold else operation


def call_lazily(
    name: str,
    function: Function,
    operands: Sequence[Expression],
    columnwise: Columnwise | None = None,
    fold: bool = True,
) -> Expression:
    """The expression `function(values)`, which evaluates only as many operands as it takes."""
    readers = [operand.evaluate for operand in operands]

    def evaluate(document: Document) -> Any:
        return function(read(document) for read in readers)

    def batch(documents: list[Document]) -> list[Any]:
        columns = [operand.view(documents) for operand in operands]
        return (columnwise and columnwise(*columns)) or list(map(function, zip(*columns)))

    operation = Call(name, operands, evaluate, batch)
    return operation.folded() if fold else operation


def _is_constant(operand: Expression) -> bool:
    return type(operand) is Constant


def rearranged(
    name: str, function: Function, written: list[Expression], commutative: bool
) -> list[Expression]:
    """An associative operator's operands in mongod's order, which affects errors and ties.

    Nested calls of the operator are flattened, and adjacent constants fold into one. If it is
    `commutative`, all the constants fold into one, which goes last.
    """
    operands: list[Expression] = []
    for operand in written:
        nested = operand.name == name and len(operand.operands) > 1 and operand.failure is None
        operands += operand.operands if nested else [operand]
    if commutative:
        operands.sort(key=_is_constant)
    folded: list[Expression] = []
    for constant, group in groupby(operands, _is_constant):
        run = list(group)
        folded += (
            [call_lazily(name, function, run)] if constant and 1 < len(run) < len(operands) else run
        )
    return folded


def _lenient_caller(function: Function, operands: Sequence[Expression], required: int) -> Evaluator:
    """An evaluator that drops an optional operand's error if earlier operands give null or fail."""
    readers = [operand.evaluate for operand in operands]

    def evaluate(document: Document) -> Any:
        values = []
        try:
            for read in readers:
                values.append(read(document))
        except MongoError:
            if len(values) >= required and function(*values) is None:
                return None
            raise
        return function(*values)

    return evaluate


def _caller_in_turns(
    function: Function, operands: Sequence[Expression], turns: Sequence[int], stops: bool
) -> Evaluator:
    readers = [(place, operands[place].evaluate) for place in turns if place < len(operands)]

    def evaluate(document: Document) -> Any:
        values = [None] * len(operands)
        for turn, (place, read) in enumerate(readers):
            try:
                values[place] = read(document)
            except MongoError:
                function(*values)  # raises any error of the earlier operands first
                if stops and any(type(values[p]) in NULLISH_TYPES for p, _ in readers[:turn]):
                    return None
                raise
        return function(*values)

    return evaluate


def _caller(function: Function, operands: Sequence[Expression]) -> Evaluator:
    readers = [operand.evaluate for operand in operands]
    if len(readers) == 1:
        (only,) = readers
        return lambda document: function(only(document))
    if len(readers) == 2:
        left, right = readers
        return lambda document: function(left(document), right(document))
    return lambda document: function(*[read(document) for read in readers])


def _null_on_null(function: Function) -> Function:
    def guarded(*values: Any) -> Any:
        for value in values:
            if value is None or value is MISSING or value is UNDEFINED:
                return None
        return function(*values)

    return guarded


def _complain(complaint: Complaint, op: str, name: str, spec: Any) -> MongoError:
    code, message = complaint
    return MongoError(code, message.format(op=op, name=name, type=type_name(spec)))
