"""What MongoDB leaves to chance: random values, and the order of results that come from a hash.

Such an order changes whenever mongod restarts. Here it is scrambled, so that a test which relies on
it fails, but it depends on the seed alone, so that the test fails on every run.
"""

from functools import lru_cache
from itertools import chain
from random import Random
from typing import Any, TypeVar

Item = TypeVar("Item")

_MOST_PILES = 251


@lru_cache(1024)
def _permutation(seed: int, count: int) -> list[int]:
    """Neither ascending nor descending, where there is a third way."""
    ascending = list(range(count))
    if count < 3:
        return ascending if seed % 2 else ascending[::-1]
    draw = Random(f"{seed} {count}").random  # the one method that Python keeps across versions
    order = ascending
    while order in (ascending, ascending[::-1]):
        order = sorted(ascending, key=lambda _: draw())
    return order


class Chance:
    """Of one server. Without a seed, orders are those of seed 0 and values are truly random."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed = seed
        self.random = Random(seed)  # not the module's generator, which is the host process's

    def scrambled(self, items: list[Item]) -> list[Item]:
        """The same items in a new list. Many are dealt into piles, and the piles are shuffled."""
        order = _permutation(self._seed or 0, min(len(items), _MOST_PILES))
        if len(items) <= _MOST_PILES:
            return [items[place] for place in order]
        return list(chain.from_iterable(items[pile::_MOST_PILES] for pile in order))

    def save(self) -> Any:
        return None if self._seed is None else self.random.getstate()

    def restore(self, state: Any) -> None:
        if state is not None:
            self.random.setstate(state)

    def reset(self) -> None:
        self.random.seed(self._seed)
