"""`$lookup` as mongod's slot-based engine runs it."""

from collections.abc import Iterable, Sequence
from typing import Any

from mongoemu.query.pipeline.stage import Batches
from mongoemu.query.stages.joins.by_value import Join
from mongoemu.query.stages.joins.lookup import Lookup
from mongoemu_storage.values.order import Key


class _Join(Join):
    def load(self, value_lists: Iterable[list[Any]]) -> Batches:
        self.is_stale &= self._indexed  # its hash join reads the foreign collection only once
        return super().load(value_lists)

    def _in_turn(self, keys: list[Key]) -> list[Key]:
        return self._foreign.context.environment.chance.scrambled(keys) if self._indexed else keys


class SlotLookup(Lookup):
    gives_blanks = True
    join_type = _Join

    def _check_values(self, sought: Sequence[Any]) -> None:
        """Undefined is a value like any other."""
