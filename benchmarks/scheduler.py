"""A simulation: how busy the driver keeps many workers. python benchmarks/scheduler.py [SEEDS]

The planner, scheduler, store, job folders and MLflow tracking are real. The workers are not: a
trial "takes" a minute, and the clock jumps ahead whenever the driver has nothing to do.
"""

import contextlib
import heapq
import io
import sys
import tempfile
import time
from concurrent.futures import Future
from unittest import mock

import numpy as np

import lrsweep
from lrsweep.engine.listener import Listener
from lrsweep.engine.requests import Describe, Placement, Trained
from lrsweep.store.snapshots import Snapshot
from lrsweep.tracking.tracker import Tracker
from lrsweep.trials.history import History, Machine

SECONDS_PER_STEP = 60 / 500
MACHINE = Machine("simulated", 1, "simulated")


class Simulation:
    """Stands in for the pool, and for the queue on which the engine waits for it."""

    shortest_segment = 60

    def __init__(self, workers):
        self.capacity, self.tracker = workers, None
        self.running, self.skipped, self.busy, self.first, self.last = [], 0.0, 0.0, None, None

    def now(self):
        return time.perf_counter() + self.skipped

    def submit(self, segment):
        future = Future()
        if isinstance(segment, Describe):
            future.set_result(Placement(MACHINE, gpus=0))
            return future
        start = segment.snapshot.step if segment.snapshot else 0
        self.busy += (seconds := (len(segment.rates) - start) * SECONDS_PER_STEP)
        self.first = self.first or self.now()
        heapq.heappush(self.running, (self.now() + seconds, id(future), future, segment))
        return future

    def get(self, timeout):
        due, _, future, segment = heapq.heappop(self.running)
        if self.tracker:  # its work takes real time too
            with contextlib.suppress(TimeoutError):
                self.tracker._background.submit(lambda: None).result(max(0, due - self.now()))
        self.skipped += max(0, due - self.now())
        self.last = self.now()
        history = History(
            segment.rates, np.linspace(2, 1, len(segment.rates), dtype="f4"), machines=(MACHINE,)
        )
        snapshot = Snapshot.named(segment.prefix, segment.rates) if segment.forks else None
        future.set_result(Trained(history, snapshot))
        return future

    def put(self, future):
        pass

    def close(self):
        pass


def simulate(workers, tracked, seeds):
    simulation = Simulation(workers)

    def tracker(*arguments):
        simulation.tracker = Tracker(*arguments) if tracked else None
        return simulation.tracker or Listener()

    with (
        tempfile.TemporaryDirectory() as home,
        contextlib.chdir(home),
        contextlib.redirect_stdout(io.StringIO()),
        mock.patch("lrsweep.workers.workers.Workers._open_pool", lambda *_: simulation),
        mock.patch("lrsweep.engine.scheduler.SimpleQueue", lambda: simulation),
        mock.patch("lrsweep.launch.session.Tracker", tracker),
    ):
        result = lrsweep.sweep("workload.size=32", f"seed=range({seeds})")
    assert result.problem is None, result.problem
    span = simulation.last - simulation.first
    return simulation.busy / (span * workers), (span - simulation.skipped) / len(result.summary)


if __name__ == "__main__":
    print(
        "| workers | MLflow | busy | driver per trial | the driver's limit |\n" + "|---" * 5 + "|"
    )
    for workers, tracked in [(8, False), (64, False), (512, False), (512, True)]:
        busy, cost = simulate(workers, tracked, int(sys.argv[1]) if sys.argv[1:] else 625)
        cells = workers, "on" if tracked else "off", f"{busy:.1%}", f"{1000 * cost:.1f} ms"
        print("|", *(f"{cell} |" for cell in cells), f"{60 / cost:,.0f} workers |", flush=True)
