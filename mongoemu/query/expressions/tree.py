"""The nodes of a compiled expression."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from mongoemu.query.context import Context, Variable
from mongoemu.query.expressions.columns.columnwise import MOST_FLATTENED, regrouped
from mongoemu.query.paths import Path
from mongoemu_storage.values.columns import elements_of, ends_of, field_of, kinds_of, only_arrays
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document, Missing

Evaluator = Callable[[Document], Any]
ColumnEvaluator = Callable[[list[Document]], list[Any]]


class Expression:
    """`evaluate(document)` gives its value, or `MISSING`; `column` does so for a batch."""

    __slots__ = ("evaluate",)

    evaluate: Evaluator
    name = ""
    """The operator, such as `$eq`, if it is one."""
    operands: Sequence["Expression"] = ()
    failure: MongoError | None = None
    """The first error from folding constants. It is raised after parsing, so parse errors win."""
    costly = False
    """Whether it is too slow or big to evaluate by batch. Its parents then are too."""

    def column(self, documents: list[Document]) -> list[Any]:
        return list(map(self.evaluate, documents))

    def view(self, documents: list[Document]) -> list[Any]:
        """Like `column`, but the list may be shared: the caller must neither change nor keep it."""
        return self.column(documents)

    def walk(self) -> Iterator["Expression"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += node.operands

    def paths(self) -> set[Path]:
        """The fields of the document that it reads. The empty path is the whole document."""
        return {node.path for node in self.walk() if type(node) is FieldPath}

    def variables(self) -> set[Variable]:
        """The variables that it reads, including those that it binds itself."""
        return {node.variable for node in self.walk() if type(node) is VariablePath}


class Constant(Expression):
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value
        self.evaluate = lambda _: value

    def column(self, documents: list[Document]) -> list[Any]:
        return [self.value] * len(documents)


class FieldPath(Expression):
    """A path from the root document."""

    __slots__ = ("path",)

    def __init__(self, path: Path, evaluate: Evaluator | None = None) -> None:
        self.path = path
        self.evaluate = evaluate or _path_reader(path)

    def column(self, documents: list[Document]) -> list[Any]:
        return list(self.view(documents))

    def view(self, documents: list[Document]) -> list[Any]:
        if not self.path:
            return super().column(documents)
        return follow_all(field_of(documents, self.path[0]), self.path[1:])


class VariablePath(Expression):
    """A variable, or a path from it."""

    __slots__ = ("path", "variable")

    def __init__(self, variable: Variable, path: Path) -> None:
        self.variable = variable
        self.path = path
        if path:
            self.evaluate = lambda _: follow(variable.value, path)
        else:
            self.evaluate = lambda _: variable.value


class Element(Variable):
    """A variable whose value is read from a row (see `columns.rows`) instead of being stored."""

    __slots__ = ("places",)

    def __init__(self, *places: int) -> None:
        super().__init__()
        self.places = places  # nested indexes into the row: row[i][j]...


class ElementPath(Expression):
    __slots__ = ("_places", "path")

    def __init__(self, element: Element, path: Path) -> None:
        self._places, self.path = element.places, path
        self.evaluate = self._read

    def _read(self, row: Any) -> Any:
        for place in self._places:
            row = row[place]
        return follow(row, self.path) if self.path else row

    def column(self, documents: list[Any]) -> list[Any]:
        return list(self.view(documents))

    def view(self, documents: list[Any]) -> list[Any]:
        for place in self._places:
            documents = list(map(itemgetter(place), documents))
        return follow_all(documents, self.path)


class Call(Expression):
    """An operator and its operands.

    `batch` may evaluate operands in any order, even those that a document would skip. If it fails,
    the documents are evaluated one by one, which raises only the error that mongod would.
    """

    __slots__ = ("_batch", "costly", "failure", "name", "operands", "source")

    def __init__(
        self,
        name: str,
        operands: Sequence[Expression],
        evaluate: Evaluator,
        batch: ColumnEvaluator | None = None,
        costly: bool = False,
    ) -> None:
        self.name = name
        self.operands = operands
        self.evaluate = evaluate
        self.source: tuple[Any, Context] | None = None  # what it was parsed from, if anything
        self.failure = None
        for operand in operands:
            self.failure = self.failure or operand.failure
            costly = costly or operand.costly
        self.costly = costly
        self._batch = None if costly else batch

    def column(self, documents: list[Document]) -> list[Any]:
        if self._batch is not None and len(documents) > 1:
            try:
                return self._batch(documents)
            except MongoError:
                pass
        return list(map(self.evaluate, documents))

    def replace(self, evaluate: Evaluator, batched: bool) -> None:
        """Swap the evaluator. Only for a root expression: a parent would keep the old evaluator."""
        self.evaluate = evaluate
        self._batch = self._batch if batched else None

    def folded(self) -> Expression:
        """A `Constant` if all its operands are constant; otherwise the expression itself."""
        for operand in self.operands:
            if type(operand) is not Constant:
                return self
        try:
            return Constant(self.evaluate({}))
        except MongoError as error:
            self.failure = error
            return self


def follow(value: Any, path: Path) -> Any:
    """The value at a path. Through an array it gives an array: "$a.b" of `{a: [{b: 1}]}` is [1]."""
    depth = 0
    for name in path:
        if type(value) is dict:
            value = value.get(name, MISSING)
        elif type(value) is list:
            rest = path[depth:]
            if len(rest) == 1:
                return [item[name] for item in value if type(item) is dict and name in item]
            found = [follow(item, rest) for item in value if type(item) is dict]
            return [item for item in found if item is not MISSING]
        else:
            return MISSING
        depth += 1  # noqa: SIM113 (enumerate costs a third more here)
    return value


def follow_all(values: list[Any], path: Path) -> list[Any]:
    for depth, name in enumerate(path):
        if list in kinds_of(values):
            return _follow_into_arrays(values, path[depth:])
        values = field_of(values, name)
    return values


def _follow_into_arrays(values: list[Any], path: Path) -> list[Any]:
    arrays = values if (kinds := kinds_of(values)) == {list} else only_arrays(values)
    if len(path) == 1 and dict not in kinds and sum(map(len, arrays)) <= MOST_FLATTENED:
        found = field_of(elements_of(arrays), path[0])
        if Missing not in kinds_of(found):
            runs = regrouped(found, ends_of(arrays))
            if arrays is values:
                return runs
            return [run if type(value) is list else MISSING for run, value in zip(runs, values)]
    return [follow(value, path) for value in values]


def _path_reader(path: Path) -> Evaluator:
    if len(path) == 1:
        name = path[0]
        return lambda document: document.get(name, MISSING)
    return lambda document: follow(document, path)


def failed(name: str, operands: Sequence[Expression], error: MongoError) -> Expression:
    """An expression that always raises `error`, for an operator with invalid constant operands."""

    def evaluate(_: Document) -> Any:
        raise MongoError(error.code, error.message, **error.details)  # callers add to its message

    return unfoldable(Call(name, operands, evaluate), error)


def unfoldable(expression: Expression, error: MongoError) -> Expression:
    """Make constant folding raise `error`. Where nothing is folded, it runs as usual."""
    assert isinstance(expression, Call)
    expression.failure = expression.failure or error
    return expression
