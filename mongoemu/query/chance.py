"""What MongoDB leaves to chance: random values, and the order of results from a hash table.

In mongod the order of `$group` results, say, changes with each restart. Here it is scrambled, so
that a test which relies on it fails, and depends only on the seed, so that it fails every time.
"""

from functools import lru_cache
from itertools import chain
from random import Random
from typing import Any, TypeVar

Item = TypeVar("Item")

_MOST_PILES = 251


@lru_cache(1024)
def _permutation(seed: int, count: int) -> list[int]:
    """A seeded order of `count` items. From three items on, it is never sorted or reversed."""
    ascending = list(range(count))
    if count < 3:
        return ascending if seed % 2 else ascending[::-1]
    draw = Random(f"{seed} {count}").random  # the one method that Python keeps across versions
    order = ascending
    while order in (ascending, ascending[::-1]):
        order = sorted(ascending, key=lambda _: draw())
    return order


class Chance:
    """A server's randomness. Without a seed, orders use seed 0 and values are random."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed = seed
        self.random = Random(seed)  # leaves the host process's `random` module alone

    def scrambled(self, items: list[Item]) -> list[Item]:
        """The items in a scrambled order. A long list is dealt into piles, which are shuffled."""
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
