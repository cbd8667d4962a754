"""The adoption of snapshots, on made-up trials and with no worker."""

import itertools
from contextlib import closing, contextmanager

import numpy as np
import pytest

from building import trial
from lrsweep.store.snapshots import Snapshot, snapshot_key
from lrsweep.store.store import Store
from lrsweep.trials.history import History, Machine

MACHINE = Machine("cpu", 1, "any")


def forking(name, last_rate):
    return trial([0.1] * 30 + [last_rate] * 30, name)


A, B = forking("a", 0.01), forking("b", 0.02)


@contextmanager
def opened(home):
    with closing((store := Store(home)).launches):
        store.launches.open()
        yield store


def snapshot(store, step, *trials):
    prefix = store.launches.open() / snapshot_key("lineage", MACHINE)
    history = History(trials[0].schedule.rates[:step], np.ones(step, np.float32))
    return Snapshot.save(prefix, history, [], [each.id for each in trials])


def left(home):
    return sorted(Snapshot(path).step for path in home.glob("multirun/.store/live/*/*.npz"))


def launch(home, *trials, machine=MACHINE):
    """Where each trial starts, in a launch that then finishes them."""
    with opened(home) as store:
        starts = store.adopt(trials, machine)
        assert all(start.intact() for start in starts.values())
        for each in trials:
            store.save(each, History(each.schedule.rates, each.schedule.rates), None)
        for start in set(starts.values()):
            start.path.unlink()
    return {each.id: start.step for each, start in starts.items()}


@pytest.fixture
def interrupted(home):
    """A and B forked at step 30, and A got to step 45."""
    with opened(home) as store:
        return snapshot(store, 30, A, B), snapshot(store, 45, A)


def test_each_trial_starts_from_its_furthest_snapshot(home, interrupted):
    assert launch(home, A, B) == {"a": 45, "b": 30}
    assert left(home) == []


@pytest.mark.parametrize(("first", "second"), [(A, B), (B, A)])
def test_resuming_one_trial_keeps_what_its_sibling_needs(home, interrupted, first, second):
    assert launch(home, first) | launch(home, second) == {"a": 45, "b": 30}
    assert left(home) == []


def test_a_new_trial_borrows_a_snapshot_and_leaves_it(home, interrupted):
    assert launch(home, forking("c", 0.03)) == {"c": 30}
    assert left(home) == [30, 45]


def test_behind_a_damaged_snapshot_the_one_before_serves(home, interrupted):
    interrupted[1].path.write_bytes(b"PK")
    assert launch(home, A, B) == {"a": 30, "b": 30}
    assert left(home) == []


def test_snapshots_of_a_live_launch_or_another_machine_are_not_taken(home):
    with opened(home) as store:
        snapshot(store, 30, A)
        assert launch(home, A) == {}
    assert launch(home, A, machine=Machine("cpu", 2, "any")) == {}
    assert left(home) == [30]


def with_each_bit_flipped(file):
    whole = file.read_bytes()
    for at, bit in itertools.product(range(len(whole)), (1, 8, 128)):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
        yield


def test_a_snapshot_with_any_flipped_bit_is_damaged_or_reads_as_before(tmp_path):
    history = History(A.schedule.rates[:9], np.arange(9, dtype=np.float32))
    saved, harmless = Snapshot.save(tmp_path / "key", history, [np.arange(3.0)], ["a"]), 0
    for _ in with_each_bit_flipped(saved.path):
        if saved.intact():  # such as in the time at which a member was written
            harmless += 1
            assert saved.trials() == {"a"}
            with saved.open(np.zeros(9)) as (read, state):
                assert [array.tolist() for array in state] == [[0, 1, 2]]
            np.testing.assert_equal(read.to_arrays(), history.to_arrays())
    assert harmless


def test_a_result_with_any_flipped_bit_is_missing_or_reads_as_before(home):
    history = History(A.schedule.rates[:9] / 2, np.arange(9, dtype=np.float32))
    (store := Store(home)).save(A, history, None)
    [file] = home.glob("multirun/.store/results/*/*.npz")
    read = [store.load(A) for _ in with_each_bit_flipped(file)]
    assert None in read
    for each in filter(None, read):
        np.testing.assert_equal(each.to_arrays(), history.to_arrays())
