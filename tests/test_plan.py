from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lrsweep import plan
from lrsweep.snapshots import Snapshot


class Trial:
    def __init__(self, rates, lineage="a"):
        self.rates, self.lineage = np.array(rates, np.float32), lineage


stretches = st.lists(
    st.tuples(st.sampled_from([0.1, 0.2]), st.integers(1, 45)), min_size=1, max_size=4
)
vectors = stretches.map(lambda parts: [rate for rate, length in parts for _ in range(length)])
sweeps = st.lists(st.builds(Trial, vectors, st.sampled_from("ab")), min_size=1, max_size=12)


def applied(branch, before=()):
    """Follow the tree as workers would: with the rates of each branch's first trial."""
    assert branch.start == len(before)
    assert len({trial.lineage for trial in branch.trials}) == 1
    so_far = [*before, *branch.trials[0].rates[branch.start : branch.stop]]
    yield from ((trial, so_far) for trial in branch.ending)
    for child in branch.children:
        yield from applied(child, so_far)


@given(sweeps)
def test_every_trial_gets_exactly_its_own_rates(trials):
    ended = [pair for root, _ in plan.plan(trials, {}) for pair in applied(root)]
    assert sorted(id(trial) for trial, _ in ended) == sorted(map(id, trials))
    assert all(list(trial.rates) == rates for trial, rates in ended)


@given(sweeps)
def test_only_short_stretches_are_trained_twice(trials):
    roots = [root for root, _ in plan.plan(trials, {})]
    prefixes = {(t.lineage, *t.rates[: k + 1]) for t in trials for k in range(len(t.rates))}
    assert 0 <= plan.steps(roots) - len(prefixes) <= (plan.FORK_STEPS - 1) * (len(trials) - 1)
    assert all(b.stop - b.start >= plan.FORK_STEPS for b in plan.walk(roots) if b.children)


def test_a_resumed_trial_starts_at_its_snapshot():
    ahead, behind = Trial([0.1] * 90), Trial([0.2] * 90)
    snapshot = Snapshot(Snapshot.name(Path("key"), ahead.rates[:60]))
    assert snapshot.leads_to(ahead.rates)
    assert not snapshot.leads_to(behind.rates)
    roots = plan.plan([ahead, behind], {ahead: snapshot})
    assert [(root.start, root.stop, start) for root, start in roots] == [
        (60, 90, snapshot),
        (0, 90, None),
    ]


def test_the_cooldown_study_shares_its_stable_phase(command, fashion):
    output = command("run", "-m", "experiment=cooldown", f"data.path={fashion}", "dry_run=true")
    assert "9 trials, 7,200 steps" in output
    assert "2,332 steps to train" in output  # 901 stable steps, and the cooldowns' 1,440 - 9
