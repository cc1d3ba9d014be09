"""How much an accumulator may hold: `n` values, and 100 MB."""

from typing import Any

from mongoemu.query.accumulators.registry import Accumulator
from mongoemu.query.context import Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.expressions.arrays.ordering import N_OF, checked_n, named_arguments
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.errors import MongoError

MEMORY_LIMIT = 100 * 1024 * 1024

_SAMPLE_STRIDE = 61
_VALUE_OVERHEAD = 8


class Budget:
    """Estimates by sampling the bytes that one group's accumulator holds, to enforce the limit."""

    __slots__ = ("name", "used")

    def __init__(self, name: str) -> None:
        self.name = name
        self.used = 0

    def spend(self, values: list[Any]) -> None:
        if not values:
            return
        sample = values[::_SAMPLE_STRIDE]
        size = sum(len(codec.encode({"": value})) for value in sample) // len(sample)
        self.used += (size + _VALUE_OVERHEAD) * len(values)
        if self.used > MEMORY_LIMIT:
            raise MongoError(
                codes.ExceededMemoryLimit,
                f"{self.name} used too much memory and cannot spill to disk. "
                f"Memory limit: {MEMORY_LIMIT} bytes",
            )


class Limited(Accumulator):
    """An accumulator that keeps `n` values. `n` may depend on the fields of the group's `_id`."""

    def __init__(self, name: str, spec: Any, n: Any, context: Context) -> None:
        self.n = compile_expression(n, context)
        super().__init__(name, spec, context)

    def limit(self, group_id: Any) -> int:
        return checked_n(self.n.evaluate(group_id if type(group_id) is dict else {}))


def input_and_n(name: str, spec: Any, not_object: int) -> tuple[Any, Any]:
    arguments = N_OF.check(name, named_arguments(name, spec, not_object))
    return arguments["input"], arguments["n"]
