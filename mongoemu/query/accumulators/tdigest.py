"""Dunning's t-digest, with mongod's parameters: `$percentile` in `$group` is its estimate.

Up to about two thousand numbers no centroids merge, and the estimate is exact.
"""

import math
import sys
from operator import itemgetter

_COMPRESSION = 2000
_BUFFER_SIZE = 3 * _COMPRESSION
_SCALE = _COMPRESSION * (1 / math.sqrt(2))


def rank_of(fraction: float, count: int) -> int:
    """The index, among sorted numbers, of the first with this fraction at or below it."""
    return max(0, math.ceil(count * fraction) - 1) if fraction > 0 else 0


def _reach(start: float) -> float:
    """The highest quantile that a centroid starting at quantile `start` may cover."""
    if start <= 0.5:
        scaled = _SCALE * math.sqrt(start)
    else:
        scaled = _COMPRESSION - _SCALE * math.sqrt(1 - start)
    step = (1 + scaled) / _COMPRESSION
    return 2 * step * step if step <= 0.5 else 1 - 2 * (1 - step) * (1 - step)


class TDigest:
    """A summary of finite numbers."""

    __slots__ = ("_buffer", "_centroids", "count", "highest", "lowest")

    def __init__(self) -> None:
        self.count = 0
        # As in mongod, all-negative input gets the maximum 2.2e-308.
        self.lowest, self.highest = sys.float_info.max, sys.float_info.min
        self._buffer: list[float] = []
        self._centroids: list[tuple[float, int]] = []  # mean and weight

    def extend(self, numbers: list[float]) -> None:
        self._buffer += numbers
        while len(self._buffer) >= _BUFFER_SIZE:
            self.flush()

    def flush(self) -> None:
        """Merge the waiting numbers into the centroids."""
        numbers = sorted(self._buffer[:_BUFFER_SIZE])
        if not numbers:
            return
        del self._buffer[:_BUFFER_SIZE]
        self.count += len(numbers)
        self.lowest, self.highest = min(self.lowest, numbers[0]), max(self.highest, numbers[-1])
        points = sorted(self._centroids + [(number, 1) for number in numbers], key=itemgetter(0))
        self._centroids = points if self.count < _COMPRESSION // 2 else self._compress(points)

    def _compress(self, points: list[tuple[float, int]]) -> list[tuple[float, int]]:
        centroids = []
        (mean, weight), below, limit = points[0], 0, self.count * _reach(0)
        for next_mean, next_weight in points[1:]:
            total = weight + next_weight
            if below + total > limit:
                centroids.append((mean, weight))
                below += weight
                mean, total = next_mean, next_weight
                limit = self.count * _reach(below / self.count)
            elif next_weight == 1:
                mean += (next_mean - mean) / total
            elif next_weight < weight:
                mean += (next_mean - mean) * (next_weight / total)
            else:
                mean = next_mean + (mean - next_mean) * (weight / total)
            weight = total
        return [*centroids, (mean, weight)]

    def at_rank(self, rank: int) -> float:
        """The estimated number at this rank, interpolated between the two nearest centroids."""
        points = [(self.lowest, 0), *self._centroids, (self.highest, 0)]
        index = reached = 0
        while reached <= rank:
            index += 1
            reached += points[index][1]
        mean, weight = points[index]
        if weight == 1:
            return mean
        steps = weight - 2 * (reached - 1 - rank)  # in halves, from this centroid's mean
        if reached - rank >= weight / 2:
            index -= 1
            steps += points[index][1] + weight
        (left, left_weight), (right, right_weight) = points[index : index + 2]
        return min(right, left + (right - left) * (steps / (left_weight + right_weight)))
