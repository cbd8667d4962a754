"""The scheduler: keeps a pool of workers busy with the branches of a plan."""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from lrsweep import plan
from lrsweep.errors import InputError, WorkerDied, WorkerError
from lrsweep.pace import Pace
from lrsweep.plan import Branch
from lrsweep.pool import Pool
from lrsweep.results import History, Status
from lrsweep.segments import Segment, Trained
from lrsweep.snapshots import Snapshot
from lrsweep.trials import Trial


@dataclass(frozen=True)
class Update:
    """Where some trials stand. With a status, they have ended."""

    trials: Sequence[Trial]
    history: History | None
    status: Status | None = None
    steps: int = 0  # of the plan, newly trained or no longer needed
    model: Path | None = None
    error: str | None = None


@dataclass(frozen=True)
class _Work:
    branch: Branch  # from where training stands
    snapshot: Snapshot | None
    retried: bool = False


class Engine:
    """Runs one plan. `stem` names the files of a trial's lineage."""

    def __init__(
        self,
        pool: Pool,
        roots: plan.Roots,
        stem: Callable[[Trial], Path],
        silent: Callable[[Sequence[Trial], float], None],
    ) -> None:
        self._pool, self._stem, self._silent = pool, stem, silent
        self._pace = Pace(pool.shortest_segment)
        self._ready: list[tuple[int, int, int, _Work]] = []
        self._running: dict[Future[Any], _Work] = {}
        self._done: SimpleQueue[Future[Any]] = SimpleQueue()
        self._users: Counter[Snapshot | None] = Counter()
        self._order = itertools.count()
        self._ranks: dict[str, int] = {}
        for branch, snapshot in sorted(roots, key=lambda root: -root[0].reach):
            self._queue(_Work(branch, snapshot))

    def run(self) -> Iterator[Update]:
        """A snapshot is deleted only after the caller has dealt with what was trained from it."""
        yield from self._dispatch()
        while self._running or self._ready:
            self._report_silence()
            try:
                future = self._done.get(timeout=1)
            except Empty:  # a cluster may have grown meanwhile
                yield from self._dispatch()
                continue
            work = self._running.pop(future)
            self._pace.end(future)
            updates = list(self._settle(work, future))
            started = self._dispatch()  # first, so that no worker waits for the caller
            yield from updates
            yield from started
            # After a failure the snapshot stays, for the next launch to resume from.
            if not any(update.status == "failed" for update in updates):
                self._release(work.snapshot)

    def _report_silence(self) -> None:
        for future, seconds in self._pace.overdue().items():
            self._silent(self._running[future].branch.trials, seconds)

    def _queue(self, work: _Work) -> None:
        """Lineage by lineage, which bounds the snapshots on disk; in each, longest path first."""
        rank = self._ranks.setdefault(work.branch.trials[0].lineage, len(self._ranks))
        self._users[work.snapshot] += 1
        heapq.heappush(self._ready, (rank, -work.branch.reach, next(self._order), work))

    def _release(self, snapshot: Snapshot | None) -> None:
        self._users[snapshot] -= 1
        if snapshot and not self._users[snapshot]:
            del self._users[snapshot]
            snapshot.path.unlink(missing_ok=True)

    def _dispatch(self) -> list[Update]:
        started = []
        while self._ready and len(self._running) < self._pool.capacity:
            work = heapq.heappop(self._ready)[-1]
            self._submit(work)
            started.append(Update(work.branch.trials, None))
        return started

    def _submit(self, work: _Work) -> None:
        branch, trial, ending = work.branch, work.branch.trials[0], work.branch.ending
        segment = Segment(
            trial.recipe,
            trial.probe,
            trial.rates[: branch.stop],
            work.snapshot,
            self._stem(trial),
            self._pool.shortest_segment,
            trials=[trial.id for trial in branch.trials],
            forks=bool(branch.children),
            final=bool(ending),
            save_model=any(trial.job.save_model for trial in ending),
        )
        future = self._pool.submit("train", segment)
        self._running[future] = work
        self._pace.start(future, trial.probe.version)
        future.add_done_callback(self._done.put)

    def _again(self, work: _Work) -> None:
        """Go on at once: the worker that has just become free still holds the model."""
        self._users[work.snapshot] += 1
        self._submit(work)

    def _settle(self, work: _Work, future: Future[Any]) -> Iterator[Update]:
        branch = work.branch
        try:
            trained: Trained = future.result()
        except (WorkerError, InputError) as error:
            if isinstance(error, WorkerDied) and not work.retried:
                self._again(replace(work, retried=True))
            else:
                yield Update(branch.trials, None, "failed", plan.steps([branch]), error=str(error))
            return

        history = trained.history
        if history.diverged:
            yield Update(branch.trials, history, "diverged", plan.steps([branch]))
            return
        yield Update(branch.trials, replace(history, test={}), steps=history.steps - branch.start)
        if history.steps < branch.stop:
            self._again(_Work(replace(branch, start=history.steps), trained.snapshot))
            return
        for child in branch.children:
            self._queue(_Work(child, trained.snapshot))
        if branch.ending:
            yield Update(branch.ending, history, "finished", model=trained.model)
