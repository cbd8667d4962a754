"""The scheduler on a pool that only pretends to train."""

from concurrent.futures import Future

import numpy as np
import pytest

from building import trial
from lrsweep.engine import tree
from lrsweep.engine.requests import Trained
from lrsweep.engine.scheduler import Scheduler
from lrsweep.errors import WorkerDied, WorkerError
from lrsweep.store.snapshots import Snapshot
from lrsweep.trials.history import History

FORKED = [trial([0.1] * 30 + [rate] * 40, name) for name, rate in {"a": 0.2, "b": 0.3}.items()]


class Pool:
    """Answers at once, with at most `stride` steps. A step's loss is its rate."""

    shortest_segment = 2

    def __init__(self, capacity=2, stride=1000, fault=lambda segment: None):
        self.capacity, self._stride, self._fault = capacity, stride, fault
        self.segments = []

    def submit(self, segment):
        start = segment.snapshot.step if segment.snapshot else 0
        assert not segment.snapshot or segment.snapshot.path.exists()
        rates = segment.rates[: start + self._stride]
        self.segments.append(("".join(segment.trials), start, len(rates)))
        future = Future()
        if error := self._fault(segment):
            future.set_exception(error)
            return future
        history = History(rates, np.where(rates > 1, np.nan, rates))
        needs_snapshot = (segment.forks or len(rates) < len(segment.rates)) and not history.diverged
        snapshot = Snapshot.save(segment.prefix, history, [], []) if needs_snapshot else None
        future.set_result(Trained(history, snapshot))
        return future


@pytest.fixture
def run(home):
    def statuses(trials, pool):
        roots = tree.plan(trials, {})
        updates = list(Scheduler(pool, roots, lambda each: home / each.lineage).run())
        assert sum(update.steps for update in updates) == tree.steps_to_train(roots)
        for update in (update for update in updates if update.status == "finished"):
            for each in update.trials:
                np.testing.assert_array_equal(update.history.rates, each.schedule.rates)
        return sorted((each.id, u.status) for u in updates if u.status for each in u.trials)

    return statuses


def test_shared_steps_are_trained_once_and_no_snapshot_is_left(run, home):
    assert run(FORKED, pool := Pool(stride=25)) == [("a", "finished"), ("b", "finished")]
    assert sorted(pool.segments) == [
        *(("a", 30, 55), ("a", 55, 70)),
        *(("b", 30, 55), ("b", 55, 70)),
        *(("ba", 0, 25), ("ba", 25, 30)),
    ]
    assert list(home.iterdir()) == []


def test_it_works_lineage_by_lineage_and_on_the_longest_path_first(run):
    trials = [
        trial([0.1] * 50, "a", "first"),
        trial([0.2] * 90, "b", "first"),
        trial([0.1] * 70, "c", "second"),
    ]
    run(trials, pool := Pool(capacity=1))
    assert [name for name, _, _ in pool.segments] == ["b", "a", "c"]


@pytest.mark.parametrize("capacity", [1, 3])
def test_it_fills_the_pool_and_no_more(home, capacity):
    roots = tree.plan([trial([0.1], name, lineage=name) for name in "abcde"], {})
    pool = Pool(capacity)
    next(Scheduler(pool, roots, lambda each: home / each.lineage).run())
    assert len(pool.segments) == capacity


def test_a_divergence_ends_all_the_trials_behind_it(run):
    trials = [trial([5] * 30 + [rate] * 9, name) for name, rate in {"a": 0.2, "b": 0.3}.items()]
    assert run(trials, pool := Pool()) == [("a", "diverged"), ("b", "diverged")]
    assert len(pool.segments) == 1


@pytest.mark.parametrize(
    ("faults", "status", "attempts"),
    [
        ([WorkerDied("killed")], "finished", 2),
        ([WorkerDied("killed")] * 2, "failed", 2),
        ([WorkerError("raised")], "failed", 1),
    ],
)
def test_only_a_death_is_retried_and_a_failure_keeps_its_snapshot(
    run, home, faults, status, attempts
):
    left = iter(faults)
    pool = Pool(fault=lambda segment: segment.trials == ["a"] and next(left, None))
    assert run(FORKED, pool) == [("a", status), ("b", "finished")]
    assert pool.segments.count(("a", 30, 70)) == attempts
    assert len(list(home.iterdir())) == (1 if status == "failed" else 0)
