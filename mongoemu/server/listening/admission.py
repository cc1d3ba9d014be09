"""mongod's limit on how fast connections are established, which drivers take as backpressure."""

import math
from typing import Any

_PREFIX = "ingressConnectionEstablishment"
_ROUNDING_SECONDS = 1e-6


class Admission:
    """A token bucket for new connections. Unused time is saved, up to the burst capacity."""

    def __init__(self) -> None:
        self._used_until = -math.inf

    def delay(self, parameters: dict[str, Any], now: float) -> float | None:
        """How long a new connection must queue; None if the queue is full."""
        if not parameters[f"{_PREFIX}RateLimiterEnabled"]:
            return 0.0
        share: float = 1 / parameters[f"{_PREFIX}RatePerSec"]
        burst: float = parameters[f"{_PREFIX}BurstCapacitySecs"]
        turn = max(self._used_until, now - burst) + share
        if turn > now + share * parameters[f"{_PREFIX}MaxQueueDepth"] + _ROUNDING_SECONDS:
            return None
        self._used_until = turn
        return max(turn - now, 0.0)
