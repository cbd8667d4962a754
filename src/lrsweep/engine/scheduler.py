"""The scheduler: keeps a pool of workers busy with the branches of a tree."""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue

from lrsweep.engine.pace import Pace
from lrsweep.engine.pool import Pool
from lrsweep.engine.requests import Segment, Trained
from lrsweep.engine.tree import Branch, Root
from lrsweep.errors import InputError, WorkerDied, WorkerError
from lrsweep.store.snapshots import Snapshot
from lrsweep.trials.history import History, Status
from lrsweep.trials.trial import Trial


@dataclass(frozen=True)
class Update:
    """Where some trials stand. With a status, they have ended."""

    trials: Sequence[Trial]
    history: History | None
    status: Status | None = None
    steps: int = 0  # by which the tree's untrained part has shrunk
    model: Path | None = None
    error: str | None = None


@dataclass(frozen=True)
class Silence:
    """The worker of these trials has not been heard from for far too long."""

    trials: Sequence[Trial]
    seconds: float


@dataclass(frozen=True)
class _Work:
    branch: Branch  # from where training stands
    snapshot: Snapshot | None
    retried: bool = False


class Scheduler:
    """Runs one tree. `prefix` names the files of a trial's lineage."""

    def __init__(self, pool: Pool, roots: Sequence[Root], prefix: Callable[[Trial], Path]) -> None:
        self._pool, self._prefix = pool, prefix
        self._pace = Pace(pool.shortest_segment)
        self._ready: list[tuple[tuple[int, int, int], _Work]] = []  # a heap by priority
        self._running: dict[Future[Trained], _Work] = {}
        self._done: SimpleQueue[Future[Trained]] = SimpleQueue()
        self._users: Counter[Snapshot | None] = Counter()
        self._arrivals = itertools.count()
        self._lineage_ranks: dict[str, int] = {}
        for root in sorted(roots, key=lambda root: -root.branch.longest_path):
            self._queue(_Work(root.branch, root.snapshot))

    def run(self) -> Iterator[Update | Silence]:
        """A snapshot is deleted only after the caller has dealt with what was trained from it."""
        yield from self._dispatch()
        while self._running or self._ready:
            for silent, seconds in self._pace.overdue().items():
                yield Silence(self._running[silent].branch.trials, seconds)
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

    def _queue(self, work: _Work) -> None:
        """Lineage by lineage, which bounds the snapshots on disk; in each, longest path first."""
        lineage = work.branch.trials[0].lineage
        rank = self._lineage_ranks.setdefault(lineage, len(self._lineage_ranks))
        priority = rank, -work.branch.longest_path, next(self._arrivals)
        self._users[work.snapshot] += 1
        heapq.heappush(self._ready, (priority, work))

    def _release(self, snapshot: Snapshot | None) -> None:
        self._users[snapshot] -= 1
        if snapshot and not self._users[snapshot]:
            del self._users[snapshot]
            snapshot.path.unlink(missing_ok=True)

    def _dispatch(self) -> list[Update]:
        started = []
        while self._ready and len(self._running) < self._pool.capacity:
            _, work = heapq.heappop(self._ready)
            self._submit(work)
            started.append(Update(work.branch.trials, None))
        return started

    def _submit(self, work: _Work) -> None:
        branch, trial, ending = work.branch, work.branch.trials[0], work.branch.ending
        segment = Segment(
            recipe=trial.recipe,
            probe=trial.probe,
            steps_per_epoch=trial.steps_per_epoch,
            rates=trial.schedule.rates[: branch.stop],
            snapshot=work.snapshot,
            prefix=self._prefix(trial),
            shortest=math.inf if trial.probe.why_whole else self._pool.shortest_segment,
            trials=[trial.id for trial in branch.trials],
            forks=bool(branch.children),
            final=bool(ending),
            save_model=any(trial.job.save_model for trial in ending),
            rules=list(dict.fromkeys(trial.rule for trial in branch.trials)),
        )
        future = self._pool.submit(segment)
        self._running[future] = work
        if not trial.probe.why_whole:  # which is silent until it ends
            self._pace.start(future, trial.probe.version)
        future.add_done_callback(self._done.put)

    def _go_on(self, work: _Work) -> None:
        """At once: the worker that has just become free still holds the model."""
        self._users[work.snapshot] += 1
        self._submit(work)

    def _settle(self, work: _Work, future: Future[Trained]) -> Iterator[Update]:
        branch = work.branch
        try:
            trained = future.result()
        except (WorkerError, InputError) as error:
            if isinstance(error, WorkerDied) and not work.retried:
                self._go_on(replace(work, retried=True))
            else:
                lost = branch.steps_to_train()
                yield Update(branch.trials, None, "failed", lost, error=str(error))
            return

        history = trained.history
        if history.diverged:
            yield Update(branch.trials, history, "diverged", branch.steps_to_train())
            return
        following = branch.after(history)
        done = branch.steps_to_train() - sum(each.steps_to_train() for each in following)
        yield Update(branch.trials, replace(history, test={}), steps=done)
        if history.steps < branch.stop:
            self._go_on(_Work(following.pop(), trained.snapshot))
        for child in following:
            self._queue(_Work(child, trained.snapshot))
        if history.steps == branch.stop and branch.ending:
            yield Update(branch.ending, history, "finished", model=trained.model)
