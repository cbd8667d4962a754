"""The executor of one machine."""

import threading
from collections import deque
from concurrent.futures import Future
from typing import Any, Protocol

from lrsweep.process import Setup, Worker, preload


class Pool(Protocol):
    """What the engine needs of an executor."""

    shortest_segment: float

    @property
    def capacity(self) -> int: ...

    def submit(self, name: str, *arguments: object) -> Future[Any]:
        """Have a worker call a method of `lrsweep.training.worker.Service`."""

    def close(self) -> None: ...


class LocalPool:
    """Worker processes, started when first needed.

    A stock pool would not do: a worker keeps its GPU when it is replaced, a death fails only its
    own call, and the worker that has just finished gets the next call, as it holds the model.
    """

    shortest_segment = 2.0

    def __init__(self, setup: Setup, capacity: int) -> None:
        # In this thread. From another, starting a program fails if this one changes os.environ
        # at that moment, as importing MLflow does.
        preload()
        self.capacity = capacity
        self._setup = setup
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []
        self._calls: deque[tuple[Future[Any], str, tuple[object, ...]]] = deque()
        self._lock = threading.Lock()

    def submit(self, name: str, *arguments: object) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.append((future, name, arguments))
        self._dispatch()
        return future

    def close(self) -> None:
        with self._lock:
            self.capacity = 0
        for worker in self._workers:
            worker.close()

    def _dispatch(self) -> None:
        with self._lock:
            while self._calls and len(self._workers) - len(self._idle) < self.capacity:
                if not self._idle:
                    self._workers.append(Worker(self._setup, slot=len(self._workers)))
                    self._idle.append(self._workers[-1])
                call = self._idle.pop(), *self._calls.popleft()
                # A daemon, so that Ctrl-C need not wait for TensorFlow to finish importing.
                threading.Thread(target=self._call, args=call, daemon=True).start()

    def _call(
        self, worker: Worker, future: Future[Any], name: str, arguments: tuple[object, ...]
    ) -> None:
        answer = error = None
        try:
            answer = worker.call(name, *arguments)
        except Exception as raised:
            error = raised
        with self._lock:
            self._idle.append(worker)
        if error:
            future.set_exception(error)
        else:
            future.set_result(answer)
        self._dispatch()
