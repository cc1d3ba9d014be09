"""What lets `$lookup` and `$graphLookup` see the writes that come between a cursor's replies."""

import math
from collections.abc import Iterator, Sequence

from mongoemu.query.pipeline.stage import Batches, Stage


class JoinStage(Stage):
    one_to_one = joins = True
    _allowed = math.inf  # how many input documents it may join for this reply
    _taken = 0

    def begin_reply(self, size: float) -> None:
        """Note that the cursor's next reply takes at most `size` results."""
        self._allowed, self._taken = size, 0

    def refresh(self) -> None:
        """Forget cached foreign documents, since a collection that it reads was written to."""
        raise NotImplementedError

    def _as_needed(self, batches: Batches) -> Batches:
        """The input in pieces of one reply's size, doubling whenever that was too few."""
        for batch in batches:
            while True:
                if self._taken >= self._allowed:
                    self._allowed = 2 * self._taken or 1
                count = int(min(len(batch), self._allowed - self._taken))
                self._taken += count
                if count == len(batch):
                    break
                yield batch[:count]
                batch = batch[count:]
            yield batch


def joins_within(stages: Sequence[Stage]) -> Iterator[JoinStage]:
    """The join stages among these, including those in sub-pipelines."""
    for stage in stages:
        if isinstance(stage, JoinStage):
            yield stage
        yield from joins_within(stage.inner)
