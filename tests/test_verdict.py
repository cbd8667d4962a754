"""The analysis, on made-up records."""

import itertools
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import simulations
from building import record, settings
from lrsweep.config.question import Question
from lrsweep.report import figures, sentences, tables
from lrsweep.verdict import intervals
from lrsweep.verdict.analysis import analyse
from simulations import BASES, grid, records, study

NAN = math.nan


def bowl(family, best, around=5.0):
    """Three rates, of which the middle one has these values."""
    sides = [around + 0.01 * seed**2 for seed in range(len(best))]
    return {(family, 0.01): sides, (family, 0.1): best, (family, 1.0): sides[::-1]}


def places(found):
    return {each.name: tables.place(found, each) for each in found.contenders}


def asked(found, **config):
    [only] = analyse(found, Question.of(config))
    return only


def by_seed(base, values, **changes):
    return [record(value, base, seed=seed, **changes) for seed, value in enumerate(values)]


def test_the_interval_of_a_mean_is_student_s():
    values = [0.3, 0.5, 0.45, 0.31]
    found = intervals.of_mean(values)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.mean - found.margin, found.mean + found.margin) == pytest.approx(expected)


@pytest.mark.parametrize("noise", simulations.NOISES, ids=lambda noise: noise.__name__)
@pytest.mark.parametrize(("given", "seeds"), [((1, 1), 2), ((1, 1), 5), ((6, 1), 3)])
def test_equally_good_families_seldom_have_a_winner(noise, given, seeds):
    random = np.random.default_rng(1)
    assert simulations.false_verdicts(random, 250, given, seeds, noise) <= 0.05


def test_nor_do_they_with_ragged_seeds_or_seeds_that_are_added():
    random = np.random.default_rng(2)
    assert simulations.false_verdicts(random, 400, (2, 2), 6, ragged=True) <= 0.05
    assert simulations.false_wins_when_seeds_are_added(random, 150, (2, 2)) <= 0.05


@pytest.mark.parametrize("given", [(1, 1), (2, 2, 2)])
def test_on_a_gaussian_grid_it_finds_all_that_a_plain_paired_test_finds(given):
    random = np.random.default_rng(3)
    grids = [grid(random, given, seeds, gap=3) for seeds in (3, 5, 10) for _ in range(60)]
    found = list(map(simulations.finds_cosine, grids))
    assert found == list(map(simulations.plain_test_finds_cosine, grids))
    assert 0.3 < np.mean(found) < 0.9


@st.composite
def ragged_sweeps(draw):
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    whole = draw(st.booleans())
    values = {}
    for family in ("cosine", "linear", "wsd"):
        for lr in (0.1, 0.2):
            numbers = random.normal(20 + 2 * random.normal(), 1, 6)
            numbers = numbers.round() if whole else numbers
            values[family, lr] = [n if random.random() < 0.75 else None for n in numbers]
            values[family, lr][random.integers(6)] = 20.0
    return values


def assert_nothing_is_settled(before, after, but=None):
    assert after.leader.values == before.leader.values
    for name, place in places(before).items():
        if place == "undecided" and name != but:
            assert places(after)[name] == "undecided"


@given(ragged_sweeps(), st.sampled_from(["cosine", "constant"]), st.integers(1, 7), st.booleans())
def test_a_hopeless_setting_or_family_changes_nothing(values, family, seeds, diverges):
    hopeless = {(family, 0.15): [NAN if diverges else 1000.0 + seed**2 for seed in range(seeds)]}
    assert_nothing_is_settled(study(values), study(hopeless | values))


@given(ragged_sweeps(), st.floats(-100, 100))
def test_an_extra_seed_of_a_loser_changes_nothing(values, extra):
    before = study(values)
    loser = before.settings[-1]
    key = loser.family, loser.values["lr"]
    if all(set(loser.scores) & set(other.scores) for other in before.settings):
        after = study(values | {key: [*values[key], extra]})
        assert_nothing_is_settled(before, after, but=loser.family)


def test_one_more_seed_of_a_loser_does_not_rank_the_best_last():
    values = {
        ("constant", 0.001): [2.2, 2.25, 2.21, 2.23, 2.24, 2.22],
        ("constant", 0.1): [0.57, 0.58, 0.56, 0.59, 0.575],
        ("cosine", 0.1): [1.25, 1.27, 1.22, 1.26, 1.24],
    }
    found = study(values)
    assert [(s.family, s.values["lr"]) for s in found.settings] == [
        ("constant", 0.1),
        ("cosine", 0.1),
        ("constant", 0.001),
    ]


def test_a_hopeless_family_s_one_seed_does_not_pick_the_leader():
    values = {("cosine", 0.1): [1.0] + [2.0] * 9, ("wsd", 0.1): [1.01] + [1.0] * 9}
    found = study(values | {("constant", 0.1): [99.0]})
    assert places(found) == {"wsd": "leads", "cosine": "behind", "constant": "undecided"}


def test_a_rival_that_is_better_on_the_shared_seeds_is_not_behind():
    values = bowl("cosine", [1.0, 1.02, 1.01, 1.03]) | bowl("wsd", [2.0, 2.01, 2.05, 2.03])
    assert study(values).is_won
    risky = {("wsd", 0.3): [0.5, 0.5, NAN, 0.5]}
    assert places(study(values | risky)) == {"cosine": "leads", "wsd": "undecided"}
    assert "Undecided despite the gap: wsd." in " ".join(sentences.notes(study(values | risky)))


@pytest.mark.parametrize(
    ("best", "other", "place"),
    [
        ([44 / 45] * 2, [43 / 45] * 2, "undecided"),
        ([44 / 45, 42 / 45], [43 / 45, 41 / 45], "undecided"),
        ([44 / 45, 43 / 45, 44 / 45], [44 / 45, 43 / 45, 44 / 45], "undecided"),
        ([1.0] * 3, [1.0] * 3, "undecided"),
        ([44 / 45] * 12, [43 / 45] * 12, "behind"),
        ([0.9, 0.74], [0.3, 0.5], "undecided"),
        ([0.9, 0.8, 0.85, 0.7], [0.9005, 0.7992, 0.8501, 0.6996], "equivalent"),
        ([1.0, 5.0, 9.0, 3.0], [0.9, 4.89, 8.88, 2.895], "behind"),  # pairing sees through luck
    ],
)
def test_the_word_for_a_rival(best, other, place):
    found = study({("cosine", 0.1): best, ("wsd", 0.1): other}, direction="max")
    assert places(found) == {"cosine": "leads", "wsd": place}


@pytest.mark.parametrize(
    ("tolerance", "place"), [("1%", "undecided"), ("20%", "equivalent"), (0.2, "equivalent")]
)
def test_the_tolerance_is_a_share_or_in_the_metric_s_units(tolerance, place):
    found = records({("cosine", 0.1): [1.0, 1.1, 0.9, 1.0], ("wsd", 0.1): [1.03, 1.08, 0.92, 0.99]})
    assert places(asked(found, tolerance=tolerance))["wsd"] == place


def test_settings_that_train_alike_are_equivalent():
    found = records({(family, 0.1): [0.9, 0.8] for family in ("cosine", "wsd")})
    found = [replace(r, metrics={**r.metrics, "train_loss": 0.31 * r.value}) for r in found]
    assert places(asked(found))["wsd"] == "equivalent"


def test_a_win_claims_only_what_was_tested():
    close = {("cosine", 0.03): [1.1, 0.95, 1.04, 1.02]}
    values = bowl("cosine", [1.0, 1.02, 1.01, 1.03]) | close | bowl("wsd", [2.0, 2.01, 2.05, 2.03])
    found = study(values)
    assert sentences.headline(found) == (
        "cosine wins; its rates 0.03 and 0.1 are undecided. "
        "Best: decay=cosine lr=0.1, with val_loss 1.015."
    )
    assert tables.contenders(found)[1]["worse by"].endswith("(99%)")


@pytest.mark.parametrize(
    ("without", "said"),
    [
        ([("wsd", 1.0)], "The best rate of wsd may lie beyond the highest"),
        ([("cosine", 0.01)], "The best rate of cosine may lie beyond the lowest"),
        ([("wsd", 0.01), ("wsd", 1.0)], "wsd had only one rate"),
    ],
)
def test_nothing_wins_while_a_best_rate_lies_at_an_open_edge(without, said):
    values = bowl("cosine", [1.0, 1.02, 1.01, 1.03]) | bowl("wsd", [2.0, 2.01, 2.05, 2.03])
    headline = sentences.headline(study({k: v for k, v in values.items() if k not in without}))
    assert headline.startswith(f"cosine leads; wsd is behind. {said}")


def test_a_rate_that_diverged_closes_an_edge_and_one_that_failed_does_not():
    values = bowl("cosine", [1.0, 1.02, 1.01, 1.03]) | bowl("wsd", [2.0, 2.01, 2.05, 2.03])
    found = records(values | {("wsd", 1.0): [NAN] * 4})
    assert asked(found).is_won
    assert not asked(
        [replace(r, status="failed") if math.isnan(r.best) else r for r in found]
    ).is_won


def test_each_optimizer_has_its_own_edges_and_its_own_line():
    by_lr = {"sgd": {0.001: 3.0, 0.01: 2.0, 0.1: 1.2}, "adam": {0.001: 1.5, 0.01: 1.0, 0.1: 4.0}}
    found = asked(
        [
            each
            for optimizer, losses in by_lr.items()
            for lr, loss in losses.items()
            for each in by_seed(
                settings(optimizer=optimizer, lr=lr), [loss, loss * 1.01, loss * 0.98]
            )
        ]
    )
    assert [(each.name, each.edge) for each in found.contenders] == [
        ("adam", None),
        ("sgd", "highest"),
    ]
    assert sentences.influences(found)[0].startswith("lr with adam: 0.01 is best; the worst, 0.1,")
    lines = figures.against_lr(found)["data"][::2]
    assert {line["name"]: len(line["x"]) for line in lines} == {"adam": 3, "sgd": 3}


def test_a_seed_whose_objective_is_no_number_counts_against_its_setting():
    half = by_seed(BASES["cosine"], [1.0, NAN, 1.0, NAN])  # all four finished
    found = asked(half + by_seed(BASES["wsd"], [2.0, 2.1, 2.3, 2.2]))
    assert places(found) == {"wsd": "leads", "cosine": "undecided"}
    assert tables.settings(found)[1]["val_loss"] == ""
    assert tables.settings(found)[1]["trials"] == "4 finished, 2 not a number"


def test_settings_at_exactly_the_same_value_have_no_leader():
    found = study({("cosine", lr): [0.0] for lr in range(1, 12)})
    assert sentences.headline(found) == "11 contenders are level at val_loss 0, so none leads."


def test_one_seed_wins_nothing_even_against_divergence():
    found = study({("cosine", 0.01): [NAN], ("cosine", 0.1): [1.0], ("cosine", 1.0): [NAN]})
    assert sentences.headline(found).startswith("lr=0.1 leads on one seed")


@pytest.mark.parametrize(
    ("axes", "compared"),
    [
        ({"decay": ["cosine", "wsd"], "warmup": [0, 5], "lr": [1.0, 2.0]}, ["decay"]),
        ({"decay": ["cosine", "wsd"], "optimizer": ["sgd", "adam"]}, ["optimizer", "decay"]),
        ({"warmup": [0, 5], "lr": [1.0, 2.0]}, ["warmup"]),
        ({"warmup": [0, 5], "batch_size": [8, 16], "lr": [1.0, 2.0]}, ["lr"]),
        ({"lr": [1.0, 2.0]}, ["lr"]),
    ],
)
def test_what_is_compared_by_default(axes, compared):
    cells = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    found = [record(1, settings(**cell)) for cell in cells]
    assert asked(found).compared == compared


@pytest.mark.parametrize(
    ("losses", "line"),
    [
        ([3, 2, 1], "warmup: 10%, the highest tried, is best; the worst, 0, trails by 2 (200%)"),
        ([3, 1, 2], "warmup: 5% is best; the worst, 0, trails by 2 (200%)"),
        ([1, 2, 3], "warmup: 0 is best; the worst, 10%, trails by 2 (200%)"),
    ],
)
def test_each_key_gets_a_line_and_no_warm_up_is_part_of_the_range(losses, line):
    found = [
        record(loss + lr - 1, settings(warmup=warmup, lr=lr))
        for warmup, loss in zip((0, "5%", "10%"), losses, strict=True)
        for lr in (1.0, 1.5)
    ]
    assert sentences.influences(asked(found)) == [
        "lr: 1.0, the lowest tried, is best; the worst, 1.5, trails by 0.5 (50%): undecided.",
        f"{line}: undecided.",
    ]


def test_the_headline_spells_out_all_that_defines_the_leader():
    base = settings(workload="mlp", optimizer="adam", warmup="5%", decay__rate=0.5)
    headline = sentences.headline(asked([record(1, base), record(2, base, lr=0.2)]))
    assert "Best: decay=exponential lr=0.1 decay.rate=0.5 warmup=5% optimizer=adam," in headline


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (
            [2.0, 2.01, 2.05, 2.03],
            "It beats the baseline, decay=constant lr=0.001, by 1 ± 0.041 (50%).",
        ),
        (
            [1.3, 0.9, 1.0, 1.1],
            "Its gain over the baseline, decay=constant lr=0.001, is undecided: 0.06",
        ),
        (
            [0.9, 0.8, 0.9, 1.0],
            "Keep the baseline, decay=constant lr=0.001, which is at least as good.",
        ),
        ([1.001, 1.0195, 1.0102, 1.0304], "which is equivalent."),
        ([2.0, NAN, 2.0, 2.1], "the objective is not a number on 1 of 4 seeds."),
    ],
)
def test_the_headline_gives_the_gain_over_the_baseline(values, said):
    baseline = [replace(r, role="baseline") for r in records({("constant", 0.001): values})]
    found = asked(records(bowl("cosine", [1.0, 1.02, 1.01, 1.03])) + baseline)
    assert said in sentences.headline(found)
    assert found.compared == ["lr"]  # the baseline is no contender
    assert (found.best_trial in baseline) == ("Keep" in sentences.headline(found))


def test_what_cannot_be_compared_is_ranked_apart_under_a_name_that_tells_why():
    base = BASES["cosine"]
    table = settings(workload="mlp", data="file", data__path="2025/sales.csv")
    found = [
        *(record(1, base), record(1, base), record(NAN, base, "interrupted")),
        record(2, base, lr=0.2),
        record(3, base, epochs=9),
        replace(record(4, base, version="edited", epochs=9), code_date="2026-05-02 09:30:00"),
        record(5, table, version="first"),
        record(6, table, version="second", data__path="2025/costs.csv"),
        replace(record(7, table, version="third"), launched="2026-06-01 08:00:00"),
    ]
    assert {each.title: [r.value for r in each.records] for each in analyse(found)} == {
        "workload=mlp data=digits epochs=5": [1, 2],
        "workload=mlp data=digits epochs=9 (code of 2026-05-01 12:00:00)": [3],
        "workload=mlp data=digits epochs=9 (code of 2026-05-02 09:30:00)": [4],
        "sales.csv: workload=mlp data=file epochs=5 (as run on 2026-05-01 12:00:00)": [5],
        "costs.csv: workload=mlp data=file epochs=5": [6],
        "sales.csv: workload=mlp data=file epochs=5 (as run on 2026-06-01 08:00:00)": [7],
    }


def test_compared_tasks_join_only_where_the_code_is_known_to_be_the_same():
    base = settings(workload="custom", workload__factory="model.py:build")

    def swept(folder, versions):
        made = (record(1, base, version=v, workload__args__dropout=p) for p, v in versions.items())
        return [replace(each, sweep=Path(folder)) for each in made]

    found = swept("first", {0.1: "a", 0.3: "b"}) + swept("wider", {0.3: "b", 0.5: "c"})
    found += swept("edited", {0.1: "x", 0.3: "y"})
    studies = analyse(found, Question.of({"compare": "workload.args.dropout"}))
    assert [len(each.contenders) for each in studies] == [3, 2]
    assert len(analyse(found)) == 5
