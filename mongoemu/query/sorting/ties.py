"""The order in which mongod leaves items that sort equal.

MongoDB promises none, but its sorts are the C++ library's and so are repeatable, and tests come to
depend on that. Each function takes the items' ranks in input order (0 sorts first, equal items
share one) and returns their indexes in sorted order.
"""

import heapq
from collections.abc import Generator
from typing import Any

INSERTION_SORT_ITEMS = 16  # up to here, `std::sort` is stable
_STEP = 8192


def order_of_heap(ranks: list[int], limit: int) -> Generator[list[Any], None, list[int]]:
    """mongod's order for a sort with a limit, which keeps the best items in a heap as `heapq` does.

    Each entry is a separate float object, so that equal ranks can be told apart by `id()`.
    """
    heap = [-float(rank) for rank in ranks[:limit]]
    positions = {id(entry): position for position, entry in enumerate(heap)}
    heapq.heapify(heap)
    for position in range(limit, len(ranks)):
        if -ranks[position] > heap[0]:
            del positions[id(heapq.heappop(heap))]
            heapq.heappush(heap, entry := -float(ranks[position]))
            positions[id(entry)] = position
        if not position % _STEP:
            yield []
    worst_first: list[int] = []
    while heap:
        worst_first += [positions[id(heapq.heappop(heap))] for _ in range(min(len(heap), _STEP))]
        yield []
    return worst_first[::-1]


def order_of_quicksort(ranks: list[int]) -> list[int]:
    """mongod's order with no limit: `std::sort`, a quicksort ending in an insertion sort."""
    order, keys = list(range(len(ranks))), ranks.copy()
    ranges = [(0, len(ranks), 2 * (len(ranks).bit_length() - 1))]
    while ranges:
        start, end, depth = ranges.pop()
        if end - start > INSERTION_SORT_ITEMS and depth:
            cut = _partition(keys, order, start, end)
            ranges += (start, cut, depth - 1), (cut, end, depth - 1)
    return sorted(order, key=ranks.__getitem__)


def _partition(keys: list[int], order: list[int], start: int, end: int) -> int:
    left, right = start, _median(keys, start + 1, (start + end) // 2, end - 1)
    pivot = keys[right]
    while left < right:
        keys[left], keys[right] = keys[right], keys[left]
        order[left], order[right] = order[right], order[left]
        right = end - 1 if left == start else right - 1  # the first swap only placed the pivot
        left += 1
        while keys[left] < pivot:
            left += 1
        while pivot < keys[right]:
            right -= 1
    return left


def _median(keys: list[int], a: int, b: int, c: int) -> int:
    if keys[a] < keys[b]:
        return b if keys[b] < keys[c] else c if keys[a] < keys[c] else a
    return a if keys[a] < keys[c] else c if keys[b] < keys[c] else b
