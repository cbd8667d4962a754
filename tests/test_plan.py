import tracemalloc
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from building import job
from building import trial as trial_of
from lrsweep.config.origin import Origin
from lrsweep.engine import tree
from lrsweep.store.snapshots import Snapshot
from lrsweep.sweeps.sweep import Sweep

stretches = st.lists(
    st.tuples(st.sampled_from([0.1, 0.2]), st.integers(1, 45)), min_size=1, max_size=4
)
vectors = stretches.map(lambda parts: [rate for rate, length in parts for _ in range(length)])
sweeps = st.lists(
    st.builds(trial_of, vectors, lineage=st.sampled_from("ab")), min_size=1, max_size=12
)


def applied(branch, before=()):
    """Follow the tree as workers would: with the rates of each branch's first trial."""
    assert branch.start == len(before)
    assert len({trial.lineage for trial in branch.trials}) == 1
    so_far = [*before, *branch.trials[0].schedule.rates[branch.start : branch.stop]]
    yield from ((trial, so_far) for trial in branch.ending)
    for child in branch.children:
        yield from applied(child, so_far)


@given(sweeps)
def test_every_trial_gets_exactly_its_own_rates(trials):
    ended = [pair for root in tree.plan(trials, {}) for pair in applied(root.branch)]
    assert sorted(id(trial) for trial, _ in ended) == sorted(map(id, trials))
    assert all(list(trial.schedule.rates) == rates for trial, rates in ended)


@given(sweeps)
def test_only_short_stretches_are_trained_twice(trials):
    roots = tree.plan(trials, {})
    prefixes = {
        (t.lineage, *t.schedule.rates[: k + 1])
        for t in trials
        for k in range(len(t.schedule.rates))
    }
    assert (
        0 <= tree.steps_to_train(roots) - len(prefixes) <= (tree.FORK_STEPS - 1) * (len(trials) - 1)
    )
    forks = [branch for root in roots for branch in root.branch.walk() if branch.children]
    assert all(branch.stop - branch.start >= tree.FORK_STEPS for branch in forks)


def test_a_resumed_trial_starts_at_its_snapshot():
    ahead, behind = trial_of([0.1] * 90), trial_of([0.2] * 90)
    snapshot = Snapshot.named(Path("key"), ahead.schedule.rates[:60])
    assert snapshot.is_on_the_way_of(ahead)
    assert not snapshot.is_on_the_way_of(behind)
    roots = tree.plan([ahead, behind], {ahead: snapshot})
    assert [(root.branch.start, root.branch.stop, root.snapshot) for root in roots] == [
        (60, 90, snapshot),
        (0, 90, None),
    ]


def test_planning_holds_each_rate_once(home):
    first = job(decay="wsd", epochs=1000)
    jobs = [first.with_(lr=0.001 * at) for at in range(1, 101)]
    with Sweep(Origin(home, home / "out"), first.engine, width=100) as sweep:
        sweep.plan([first])  # what is imported on first use
        tracemalloc.start()
        steps = tree.steps_to_train(tree.plan(sweep.plan(jobs).trials, {}))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert steps == 10_000_000
    assert 4 < peak / steps < 5


def test_the_cooldown_study_shares_its_stable_phase(command, fashion):
    output = command("run", "-m", "experiment=cooldown", f"data.path={fashion}", "dry_run=true")
    assert "9 trials, 7,200 steps" in output
    assert "2,332 steps to train" in output  # 901 stable steps, and the cooldowns' 1,440 - 9
