import math
import shlex

import numpy as np
import pytest
from scipy import stats

from building import record, settings
from lrsweep.sweeps.range_test import suggest
from lrsweep.verdict.advice import advise
from lrsweep.verdict.analysis import analyse
from running import latest, summary, sweep

BASES = {
    name: settings(decay=name, workload="mlp") for name in ("cosine", "linear", "constant", "wsd")
}


def study(values, **options):
    """`values` has a list by seed for each (family, lr). NaN stands for a trial that diverged."""
    found = [
        record(
            value,
            BASES[family],
            "diverged" if math.isnan(value) else "finished",
            **options,
            decay=family,
            lr=lr,
            seed=seed,
        )
        for (family, lr), by_seed in values.items()
        for seed, value in enumerate(by_seed)
    ]
    [only] = analyse(found)
    return only


def simulate(random, given, seeds, gap=0.0):
    luck = random.normal(size=seeds)  # what a seed does to all trials alike
    return study(
        {
            (family, 0.1 * (at + 1)): luck + random.normal(size=seeds) - gap * (family == "cosine")
            for family, count in zip(BASES, given, strict=False)
            for at in range(count)
        }
    )


def test_intervals_are_student_s_and_cover_95_percent():
    values = [0.3, 0.5, 0.45, 0.31]
    estimate = study({("cosine", 0.1): values}).leader.estimate
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert (estimate.mean - estimate.margin, estimate.mean + estimate.margin) == pytest.approx(
        (low, high)
    )
    random = np.random.default_rng(0)
    estimates = [simulate(random, [1], 3).leader.estimate for _ in range(2000)]
    assert np.mean([abs(e.mean) < e.margin for e in estimates]) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("seeds", [2, 5])
@pytest.mark.parametrize("given", [(1, 1), (2, 2, 2, 2), (4, 1), (12, 3)])
def test_identical_families_seldom_have_a_sole_winner(given, seeds):
    random = np.random.default_rng(1)
    assert np.mean(["wins" in simulate(random, given, seeds).verdict for _ in range(600)]) < 0.065


def test_counts_that_differ_alike_on_every_seed_are_no_proof():
    assert "tied" in study({("cosine", 0.1): [0.10, 0.15], ("wsd", 0.1): [0.11, 0.16]}).verdict


def test_a_real_gap_is_found():
    random = np.random.default_rng(2)
    verdicts = [simulate(random, (3, 3), 8, gap=3).verdict for _ in range(200)]
    assert np.mean([v.startswith("cosine") and v.endswith("wins.") for v in verdicts]) > 0.9


def test_pairing_sees_through_the_luck_of_seeds():
    result = study(
        {("cosine", 0.1): [1.0, 5.0, 9.0], ("wsd", 0.1): [1.1, 5.11, 9.12]}, direction="max"
    )
    assert result.verdict == "wsd wins."
    assert result.standings[1].gap.mean == pytest.approx(0.11)


def test_a_setting_that_diverged_once_is_not_ranked_on_its_survivors():
    result = study({("cosine", 1.0): [0.1, math.nan, 0.1], ("cosine", 0.1): [0.5, 0.6, 0.7]})
    assert [entry.settings["lr"] for entry in result.entries if entry.ranked] == [0.1]


def test_one_seed_gives_no_interval():
    result = study({("cosine", 0.1): [0.1], ("wsd", 0.1): [9.0]})
    assert result.verdict == "cosine leads (one seed: no interval)."
    assert result.leader.estimate.margin is None


def test_what_cannot_be_compared_is_ranked_apart_and_a_repeat_counts_once():
    base = BASES["cosine"]
    found = [
        record(1, base),
        record(1, base),
        record(math.nan, base, "interrupted"),
        record(2, base, lr=0.2),
    ]
    found += [
        record(3, base, epochs=9),
        record(4, base, version="edited"),
        record(5, base, data="mnist"),
    ]
    studies = analyse(found)
    assert [[r.value for r in each.records] for each in studies] == [[1, 2], [3], [4], [5]]
    assert len({each.title for each in studies}) == 4


@pytest.mark.parametrize(
    ("values", "reason", "axis"),
    [
        ([3, 2, 1], "at the edge", "lr=0.01,0.1,1.0,10.0,100.0"),
        ([1, 2, 3], "at the edge", "lr=0.0001,0.001,0.01,0.1,1.0"),
        ([2, 1, math.nan], "next to one that diverged", "lr=0.01,0.1,0.32,1.0"),
        ([math.nan] * 3, "Everything diverged", "lr=0.0001,0.001,0.01,0.1,1.0"),
    ],
)
def test_advice_extends_the_range(values, reason, axis):
    by_lr = zip((0.01, 0.1, 1.0), values, strict=True)
    [advice] = advise(
        study({("cosine", lr): [value, value * 1.001, value * 1.002] for lr, value in by_lr})
    )
    assert reason in advice.reason
    assert advice.command == f"lrsweep run -m grid=none {axis} seed=0,1,2 decay=cosine"


def test_a_clear_winner_inside_the_range_needs_no_advice():
    values = {("cosine", lr): [v, v + 0.01, v + 0.03] for lr, v in [(0.01, 3), (0.1, 1), (1.0, 2)]}
    values["cosine", 0.1] = [1, 1.001, 1.002]
    assert advise(study(values)) == []


def test_the_order_at_a_shared_rate_reverses_at_each_family_s_best(command):
    # At a small rate, the family that keeps it longest gets furthest. Given room, the decay that
    # starts out at 1 ends the quadratic in a step, and the constant rate can only come near.
    options = (
        "workload.size=32",
        "workload.examples=400",
        "epochs=1",
        "seed=0,1,2,3,4,5",
        "decay=constant,linear",
    )
    output = command("run", "-m", "grid=none", *options, "lr=0.3")
    assert "constant wins." in output
    assert "their order can reverse" in output
    shared = latest()
    wider = sweep(*options, "lr=0.3,1.33")
    assert [*wider.verdicts.values()] == ["linear lr=1.33 wins."]
    assert "linear lr=1.33 wins." in command("report", shared, wider.dir)
    assert len(summary()) == 24


def test_advice_can_be_pasted_and_reuses_what_is_known(command):
    output = command(
        "run",
        "-m",
        "workload.size=32",
        "decay=wsd,exponential",
        "decay.cooldown=10%,30%",
        "epochs=1",
    )
    known = len(summary())
    pasted = [line for line in output.splitlines() if line.startswith("  lrsweep run")]
    assert len(pasted) == 3  # other rates, a shorter cooldown, more seeds
    for line in pasted:
        command(*shlex.split(line)[1:])
        assert summary().reused.sum() == known < len(summary())


@pytest.mark.parametrize("data", ["digits", "fashion_mnist"])
def test_the_range_test_s_grid_holds_the_best_rate_of_a_wide_sweep(command, request, data):
    options = ["workload=mlp", f"data={data}"]
    if data != "digits":
        options += [
            f"data.path={request.getfixturevalue('fashion')}",
            "data.train=10000",
            "data.validation=2000",
        ]
    grid = command("range-test", *options).splitlines()[-1]
    assert (latest() / "range_test.png").read_bytes().startswith(b"\x89PNG")
    wide = sweep(
        *options, "decay=cosine", "lr=0.0001,0.0003,0.001,0.003,0.01,0.03,0.1,0.3,1,3,10,30"
    )
    assert wide.best.lr in map(float, grid.removeprefix("lr=").split(","))


def test_families_with_different_seeds_are_compared_on_those_they_share():
    result = study({("cosine", 0.1): [1.0, 2.0, 9.0], ("wsd", 0.1): [1.5, 2.4]})
    assert result.leader.family == "cosine"
    assert result.standings[1].gap.mean == pytest.approx(0.45)


def test_advice_keeps_a_factor_below_one():
    base = settings(optimizer="adam")
    [only] = analyse([record(1 - beta, base, optimizer__beta_2=beta) for beta in (0.99, 0.999)])
    assert "optimizer.beta_2=0.99,0.999,0.9995" in advise(only)[0].command


def test_the_range_test_is_not_misled_by_a_loss_that_stays_at_zero():
    rates = np.geomspace(1e-6, 100, 400)
    assert suggest(rates, np.exp(-rates / 0.003) + 1e-9 / rates**0.1) == [0.01, 0.03, 0.1, 0.3, 1]
