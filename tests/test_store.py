"""The adoption of snapshots, on made-up trials and with no worker."""

from dataclasses import dataclass

import numpy as np
import pytest

from lrsweep import snapshots
from lrsweep.results import History, Machine
from lrsweep.snapshots import Snapshot
from lrsweep.store import Store

MACHINE = Machine("cpu", 1, "any")


@dataclass(frozen=True)
class Trial:
    id: str
    last_rate: float
    lineage: str = "lineage"

    @property
    def rates(self):
        return np.array([0.1] * 30 + [self.last_rate] * 30, np.float32)


A, B = Trial("a", 0.01), Trial("b", 0.02)


def snapshot(store, step, *trials):
    stem = store.live / snapshots.key("lineage", MACHINE)
    history = History(np.ones(step, np.float32))
    return Snapshot.save(stem, trials[0].rates, history, [], [trial.id for trial in trials])


def left(home):
    return sorted(Snapshot(path).step for path in home.glob("multirun/.store/live/*/*.npz"))


def launch(home, *trials, machine=MACHINE):
    """Where each trial starts, in a launch that then finishes them."""
    with (store := Store(home)).opened():
        starts = store.adopt(trials, machine)
        assert all(start.intact() for start in starts.values())
        for trial in trials:
            store.save(trial, History(trial.rates), None)
        for start in set(starts.values()):
            start.path.unlink()
    return {trial.id: start.step for trial, start in starts.items()}


@pytest.fixture
def interrupted(home):
    """A and B forked at step 30, and A got to step 45."""
    with (store := Store(home)).opened():
        return snapshot(store, 30, A, B), snapshot(store, 45, A)


def test_each_trial_starts_from_its_furthest_snapshot(home, interrupted):
    assert launch(home, A, B) == {"a": 45, "b": 30}
    assert left(home) == []


@pytest.mark.parametrize(("first", "second"), [(A, B), (B, A)])
def test_resuming_one_trial_keeps_what_its_sibling_needs(home, interrupted, first, second):
    assert launch(home, first) | launch(home, second) == {"a": 45, "b": 30}
    assert left(home) == []


def test_a_new_trial_borrows_a_snapshot_and_leaves_it(home, interrupted):
    assert launch(home, Trial("c", 0.03)) == {"c": 30}
    assert left(home) == [30, 45]


def test_behind_a_damaged_snapshot_the_one_before_serves(home, interrupted):
    interrupted[1].path.write_bytes(b"PK")
    assert launch(home, A, B) == {"a": 30, "b": 30}
    assert left(home) == []


def test_snapshots_of_a_live_launch_or_another_machine_are_not_taken(home):
    with (store := Store(home)).opened():
        snapshot(store, 30, A)
        assert launch(home, A) == {}
    assert launch(home, A, machine=Machine("cpu", 2, "any")) == {}
    assert left(home) == [30]
