"""What the scheduler needs of an executor."""

from concurrent.futures import Future
from typing import Protocol

from lrsweep.trials.requests import Answer, Request


class Pool(Protocol):
    shortest_segment: float  # seconds

    @property
    def capacity(self) -> int:
        """How many requests it works on at once."""

    def submit(self, request: Request[Answer]) -> Future[Answer]: ...

    def close(self) -> None: ...
