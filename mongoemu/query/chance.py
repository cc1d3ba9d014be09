"""What MongoDB leaves to chance: random values, and the order of results from a hash table.

In mongod the order of `$group` results, say, changes with each restart. Here it is scrambled, so
that a test which relies on it fails, and depends only on the seed, so that it fails every time.
"""

from functools import lru_cache
from itertools import chain
from random import Random
from typing import Any, TypeVar

Item = TypeVar("Item")

_LONGEST_RUN = 251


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
        """The items in a scrambled order.

        A long list is cut into runs, which are shuffled within and among themselves. That keeps
        neighbours in memory close, so the result is quicker to read.
        """
        if len(items) <= _LONGEST_RUN:
            return [items[place] for place in _permutation(self._seed or 0, len(items))]
        runs = [items[start : start + _LONGEST_RUN] for start in range(0, len(items), _LONGEST_RUN)]
        return list(chain.from_iterable(map(self.scrambled, self.scrambled(runs))))

    def save(self) -> Any:
        return None if self._seed is None else self.random.getstate()

    def restore(self, state: Any) -> None:
        if state is not None:
            self.random.setstate(state)

    def reset(self) -> None:
        self.random.seed(self._seed)
