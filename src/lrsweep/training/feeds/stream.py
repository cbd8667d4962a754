"""Batches from a bare `Dataset`, which is read as one stream from the first step to the last."""

from typing import Any

from lrsweep.training.feeds.feed import Place
from lrsweep.training.feeds.iterated import IteratedFeed


class StreamFeed(IteratedFeed):
    def __init__(self, name: str, dataset: Any, batch_size: int, threads: int) -> None:
        super().__init__(name, dataset, batch_size, threads)
        self._dataset = dataset

    @property
    def hidden_state(self) -> str | None:
        """Why its next pass depends on the earlier ones, if it does."""
        return self.reading.hidden_state or (
            "has random layers or other variables" if self.reading.variables else None
        )

    def dataset(self, seed: int) -> Any:
        return self._dataset

    def _position(self, place: Place) -> tuple[int, int]:
        return 0, place.step

    def _start(self, seed: int, skipped: int) -> Any:
        """Only a stream without hidden state is ever entered midway, and its passes are alike."""
        if self._cardinality > 0:
            skipped %= self._cardinality
        return self._iterate(self._dataset.repeat().skip(skipped))
