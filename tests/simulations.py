"""Made-up sweeps through the real analysis. Run this file for the figures in the docs."""

import math

import numpy as np
from scipy import stats

from building import record, settings
from lrsweep.verdict.analysis import analyse

FAMILIES = ("cosine", "linear", "constant", "wsd")
BASES = {name: settings(decay=name, workload="mlp") for name in (*FAMILIES, "one_cycle")}


def records(values, **options):
    """`values` has a list by seed for each (family, lr). NaN diverged, and None was not run."""
    return [
        record(
            value,
            BASES[family],
            "diverged" if math.isnan(value) else "finished",
            **options,
            lr=lr,
            seed=seed,
        )
        for (family, lr), by_seed in values.items()
        for seed, value in enumerate(by_seed)
        if value is not None
    ]


def study(values, **options):
    [only] = analyse(records(values, **options))
    return only


def gaussian(random, family, seeds):
    return random.normal(size=seeds)


def heavy_tailed(random, family, seeds):
    return random.standard_t(1.5, size=seeds)


def skewed(random, family, seeds):
    return random.lognormal(0, 1.5, size=seeds)


def unequal(random, family, seeds):
    return random.normal(size=seeds) * (10 if family == "cosine" else 0.1)


def counts(random, family, seeds):
    """The error rate on 45 examples."""
    return random.binomial(45, 0.04, size=seeds) / 45


def sometimes_lost(random, family, seeds):
    return np.where(random.random(seeds) < 0.15, np.nan, random.normal(size=seeds))


NOISES = (gaussian, heavy_tailed, skewed, unequal, counts, sometimes_lost)


def grid(random, given, seeds, noise=gaussian, gap=0.0, ragged=False):
    """Families with so many equally good rates each. Only cosine is better, by `gap`.

    Hopeless rates on both sides close the edges, so that nothing but the test prevents a win.
    """
    luck = 0 if noise is counts else random.normal(size=seeds)  # what a seed does to all alike
    values = {}
    for family, rates in zip(FAMILIES, given, strict=False):
        advantage = gap if family == "cosine" else 0
        for lr in range(1, rates + 1):
            by_seed = (luck + noise(random, family, seeds) - advantage).tolist()
            values[family, lr] = by_seed[: random.integers(1, seeds + 1)] if ragged else by_seed
        for lr in (0.5, rates + 1):
            values[family, lr] = (1e6 + random.normal(size=seeds)).tolist()
    return values


def false_verdicts(random, runs, *arguments, **options):
    """Among families that are equally good: how often one wins."""
    return np.mean([study(grid(random, *arguments, **options)).is_won for _ in range(runs)])


def false_wins_when_seeds_are_added(random, runs, given):
    grids = (grid(random, given, 20) for _ in range(runs))
    looks = (
        (
            study({key: by_seed[:seeds] for key, by_seed in values.items()})
            for seeds in (2, 5, 10, 20)
        )
        for values in grids
    )
    return np.mean([any(each.is_won for each in studies) for studies in looks])


def plain_test_finds_cosine(values):
    """The oracle: the best against each family's best, by paired t-tests at Bonferroni's level."""
    bests = {}
    for (family, _), by_seed in sorted(values.items(), key=lambda item: np.mean(item[1])):
        bests.setdefault(family, by_seed)
    leader, *rivals = bests
    tests = (
        stats.ttest_rel(bests[rival], bests[leader], alternative="greater") for rival in rivals
    )
    return leader == "cosine" and all(test.pvalue < 0.05 / len(values) for test in tests)


def finds_cosine(values):
    found = study(values)
    return found.is_won and found.leader.family == "cosine"


if __name__ == "__main__":
    random = np.random.default_rng(0)
    print("False wins, the most over 2, 3, 5 and 10 seeds and four shapes of grid, 1,000 runs each")
    shapes = (1, 1), (2, 2, 2, 2), (4, 1), (12, 3)
    for noise, ragged in [*((noise, False) for noise in NOISES), (gaussian, True)]:
        rates = [
            false_verdicts(random, 1000, given, seeds, noise, ragged=ragged)
            for given in shapes
            for seeds in (2, 3, 5, 10)
        ]
        print(f"  {noise.__name__}{', ragged' if ragged else ''}: {max(rates):.1%}", flush=True)
    again = max(false_wins_when_seeds_are_added(random, 1000, given) for given in shapes)
    print(f"  looking at 2, 5, 10 and 20 seeds: {again:.1%}")
    print("Power with two families of three rates, 2,000 runs each (in brackets, the plain test)")
    for gap in (1, 2, 4):
        cells = []
        for seeds in (3, 5, 10):
            grids = [grid(random, (1, 1), seeds, gap=gap) for _ in range(2000)]
            ours, plain = (
                np.mean(list(map(f, grids))) for f in (finds_cosine, plain_test_finds_cosine)
            )
            cells.append(f"{ours:.0%} ({plain:.0%})")
        print(f"| {gap} | {' | '.join(cells)} |", flush=True)
