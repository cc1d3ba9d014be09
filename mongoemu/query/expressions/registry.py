"""Decorators that make a function of values into an operator.

They check the operands' number or names, deal with nulls, fold constants and evaluate batches.
Each returns its function unchanged. A new family module is listed in `parser._FAMILIES`.
Each takes `since` for an operator that older versions of MongoDB lack.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby, takewhile
from typing import Any, Final, NamedTuple, TypeVar

from mongoemu.query.context import Context
from mongoemu.query.expressions.columns.columnwise import Columnwise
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

ABSENT: Final[Any] = object()
"""The value of an optional operand that was not written, as opposed to one that is missing."""

NULLISH_TYPES: Final[frozenset[type]] = frozenset({type(None), Missing, Undefined})


def special(
    name: str, *, optimized: bool = True, since: str | None = None
) -> Callable[[Parser], Parser]:
    """Register an operator that parses its own operands: `(spec, context) -> Expression`.

    Unless it is `optimized`, mongod folds no constants inside it, so their errors come at run time.
    """

    def register(parser: Parser) -> Parser:
        entry = parser if optimized else partial(_parse_unoptimized, parser)
        OPERATORS.add(name, entry, Span(since))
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
    required: int | None = None,
    turns: Sequence[int] = (),
    reported_as: str | None = None,
    columnwise: Columnwise | None = None,
    since: str | None = None,
) -> Callable[[F], F]:
    """Register `function(*values)` as an operator. `arity` is a count or (least, most).

    With `null`, any null, undefined or missing operand gives null. With `collated`, the function's
    first parameter is the collator, and a collation disables `columnwise`. Errors call the operator
    `reported_as`. For `turns` and `required` (by default the least arity), see `call`.
    """
    if required is None and isinstance(arity, tuple):
        required = arity[0]

    def register(function: F) -> F:
        @special(name, since=since)
        def parser(spec: Any, context: Context) -> Expression:
            operands = parse_operands(reported_as or name, spec, context, arity)
            bound = partial(function, context.collator) if collated else function
            quick = None if collated and context.collator else columnwise
            return call(
                name, bound, operands, null=null, required=required, turns=turns, columnwise=quick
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
    since: str | None = None,
) -> Callable[[F], F]:
    """Register `function(values)` as an operator with any number of operands.

    `values` evaluates each on demand, so iterate it once. For `associative` and `commutative`, see
    `rearranged`.
    """

    def register(function: F) -> F:
        @special(name, since=since)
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


class Wording(NamedTuple):
    """The errors for named operands, in which `{op}`, `{name}` and `{type}` are filled in."""

    missing: str = "{op} requires '{name}' to be specified"
    not_object: str = "{op} requires an object as an argument, found: {type}"
    unknown: str = "{op} found an unknown argument: {name}"


PARAMETERS: Final = Wording(
    "Missing '{name}' parameter to {op}",
    "{op} only supports an object as its argument",
    "Unrecognized parameter to {op}: {name}",
)
NEWER: Final = Wording(
    PARAMETERS.missing, "{op} expects an object of named arguments but found: {type}"
)


class Arguments(NamedTuple):
    """An operator's named operands, in order, and the codes of its errors."""

    names: Mapping[str, int | None]  # with the code for leaving one out; None if that is allowed
    not_object: int = codes.FailedToParse
    unknown: int = codes.FailedToParse
    wording: Wording = Wording()
    names_first: bool = False  # mongod checks all names before it parses any operand

    def plus(self, *optional: str) -> "Arguments":
        return self._replace(names={**self.names, **dict.fromkeys(optional)})

    def check(self, op: str, spec: Any) -> Document:
        if type(spec) is not dict:
            message = self.wording.not_object.format(op=op, type=type_name(spec))
            raise MongoError(self.not_object, message)
        for name in spec:
            if name not in self.names:
                raise MongoError(self.unknown, self.wording.unknown.format(op=op, name=name))
        for name, code in self.names.items():
            if code is not None and name not in spec:
                raise MongoError(code, self.wording.missing.format(op=op, name=name))
        return spec

    def parse(self, op: str, spec: Any, context: Context) -> list[Expression]:
        """The operands in their declared order, with a constant `ABSENT` for each left out."""
        if self.names_first or type(spec) is not dict:
            self.check(op, spec)
        known = takewhile(self.names.__contains__, spec)
        given = {name: parse(spec[name], context) for name in known}
        self.check(op, spec)
        return [given.get(name) or Constant(ABSENT) for name in self.names]


def requiring(*names: str) -> Arguments:
    """`Arguments` with the errors that `$convert` and newer operators share."""
    return Arguments(dict.fromkeys(names, codes.FailedToParse), wording=NEWER)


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
