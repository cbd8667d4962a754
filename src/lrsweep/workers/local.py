"""The pool of one machine."""

import threading
from collections import deque
from concurrent.futures import Future
from typing import Any

from lrsweep.trials.requests import Answer, Request
from lrsweep.workers.process import Setup, Worker
from lrsweep.workers.starting import preload


class LocalPool:
    """Worker processes, started when first needed.

    A stock pool would not do: a worker keeps its GPU when it is replaced, a death fails only its
    own request, and the worker that has just finished gets the next one, as it holds the model.
    """

    shortest_segment = 2.0

    def __init__(self, setup: Setup) -> None:
        preload()  # in this thread: from another, it would race with changes to os.environ
        self._setup = setup
        self._capacity = 1  # until a worker has said what it needs
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []
        self._waiting: deque[tuple[Future[Any], Request[Any]]] = deque()
        self._lock = threading.Lock()

    @property
    def capacity(self) -> int:
        return self._capacity

    @property
    def unanswered(self) -> int:
        with self._lock:
            return len(self._workers) - len(self._idle) + len(self._waiting)

    def resize(self, capacity: int) -> None:
        with self._lock:
            self._capacity = capacity
        self._dispatch()

    def memory_held(self) -> int:
        return sum(worker.memory_held() for worker in list(self._workers))

    def submit(self, request: Request[Answer]) -> Future[Answer]:
        future: Future[Answer] = Future()
        self._waiting.append((future, request))
        self._dispatch()
        return future

    def close(self) -> None:
        self.resize(0)
        for worker in self._workers:
            worker.close()

    def _dispatch(self) -> None:
        with self._lock:
            while self._waiting and len(self._workers) - len(self._idle) < self._capacity:
                if not self._idle:
                    self._workers.append(Worker(self._setup, slot=len(self._workers)))
                    self._idle.append(self._workers[-1])
                call = self._idle.pop(), *self._waiting.popleft()
                # A daemon, so that Ctrl-C need not wait for TensorFlow to finish importing.
                threading.Thread(target=self._call, args=call, daemon=True).start()

    def _call(self, worker: Worker, future: Future[Any], request: Request[Any]) -> None:
        answer = error = None
        try:
            answer = worker.call(request)
        except Exception as raised:
            error = raised
        with self._lock:
            self._idle.append(worker)
        if error:
            future.set_exception(error)
        else:
            future.set_result(answer)
        self._dispatch()
