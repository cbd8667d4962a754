"""Noticing a worker that has been silent for far longer than it should be."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from lrsweep.prose import as_time

FIRST_SECONDS = 120.0  # before there is a pace: building and tracing a model take their time
_FACTOR = 10


@dataclass(frozen=True)
class _Call:
    workload: Hashable
    began: float


class Pace:
    """Knows how long each workload's segments take, and which have now taken much longer."""

    def __init__(self, shortest: float, clock: Callable[[], float] = time.monotonic) -> None:
        """A worker trains for `shortest` seconds before it hands back of its own accord."""
        self._shortest, self._clock = shortest, clock
        self._longest: dict[Hashable, float] = {}
        self._open: dict[Future[Any], _Call] = {}

    def start(self, call: Future[Any], workload: Hashable) -> None:
        self._open[call] = _Call(workload, self._clock())

    def end(self, call: Future[Any]) -> None:
        if ended := self._open.pop(call, None):
            seconds = self._clock() - ended.began
            self._longest[ended.workload] = max(seconds, self._longest.get(ended.workload, 0))

    def overdue(self) -> dict[Future[Any], float]:
        """The seconds of silence, by call. Each call is returned only once."""
        silences = {call: self._clock() - opened.began for call, opened in self._open.items()}
        late = {call: s for call, s in silences.items() if s > self._limit(self._open[call])}
        for call in late:
            del self._open[call]
        return late

    def _limit(self, call: _Call) -> float:
        if call.workload not in self._longest:
            return max(FIRST_SECONDS, _FACTOR * self._shortest)
        return _FACTOR * max(self._longest[call.workload], self._shortest)


def silence(who: str, seconds: float) -> str:
    return (
        f"{who} has been silent for {as_time(seconds)}, far longer than "
        "expected. If it hangs, press Ctrl-C and see logs/ in the sweep's folder."
    )
