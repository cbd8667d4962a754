"""The whole course of `tune` on made-up responses, with no worker."""

import itertools
import math
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import simulations
from building import job, record
from lrsweep.config.budget import Budget
from lrsweep.config.origin import Origin
from lrsweep.report import answers
from lrsweep.search import edges
from lrsweep.search.space import LADDER
from lrsweep.store.records import Record
from lrsweep.store.rows import write_rows
from lrsweep.store.tuning import Tuning
from lrsweep.sweeps import course as courses
from lrsweep.sweeps import meter
from lrsweep.sweeps.sweep import Sweep
from lrsweep.sweeps.tune import space_of, tune
from lrsweep.trials.history import History
from lrsweep.verdict.answer import Answer

STEPS = 1300  # of a full-length trial
SHAPES = [
    {"decay": decay, "warmup": warmup}
    for decay in ("wsd", "linear", "cosine", "constant")
    for warmup in (0, "10%")
]


def bowl(best, slope=0.0, noise=0.01):
    """A loss whose best rate is `best` at full length, and goes as the length to `slope`."""

    def loss(settings, steps):
        distance = math.log(settings["lr"] / (best * (steps / STEPS) ** slope))
        penalty = {"constant": 0.3, "cosine": 0.1}.get(settings["decay"], 0)
        luck = np.random.default_rng([settings["seed"], int(1e9 * settings["lr"])]).normal(0, noise)
        return 1 + 0.1 * distance**2 + penalty + luck

    return loss


class Pretended:
    """Plans for real. Its range test bottoms out at `range_at`; a step takes a millisecond."""

    capacity = 2

    def __init__(self, first, loss, range_at):
        self.origin, self.now = Origin(Path.cwd(), Path.cwd() / "out"), 0.0
        self._loss, self._range_at, self._numbers = loss, range_at, itertools.count()

        self.plan = Sweep(self.origin, first.engine, width=4).plan

    def run(self, jobs, purpose):
        trials = self.plan(jobs).trials
        self.now += math.ceil(len(trials) / self.capacity) * max(t.steps for t in trials) / 1000
        return [self._record(trial, purpose) for trial in trials]

    def _record(self, trial, purpose):
        rates, settings = trial.schedule.rates, trial.job.settings
        rising = settings["decay"] == "exponential"
        losses = np.abs(np.log(rates / self._range_at)) if rising else np.ones(len(rates))
        value = 1.0 if rising else self._loss(settings, trial.steps)
        validation = ({"val_loss": value, "val_accuracy": 1 / value},) * settings["epochs"]
        history = History(rates, losses, validation)
        made = Record.of(trial, self.origin, purpose).ended(history, trial.probe.metrics)
        made = replace(made, job=next(self._numbers))
        if rising:
            write_rows(made, history)
        return made


def search(loss, budget, range_at=0.1, shapes=SHAPES, monkeypatch=None, **values):
    first = job(Path.cwd() / "out/0", workload="mlp", epochs=100, **values)
    sweep = Pretended(first, loss, range_at)
    spending = meter.TrialMeter(budget)
    if monkeypatch:  # the budget is in seconds
        monkeypatch.setattr(courses, "time", SimpleNamespace(monotonic=lambda: sweep.now))
        spending = meter.TimeMeter(budget, clock=lambda: sweep.now)
    course = courses.Course(sweep, spending, say=lambda _: None)
    space = space_of(sweep, [first.with_(shape) for shape in shapes], LADDER, range(1000))
    found = tune(course, space, first.with_(decay="constant"), meter.width(Budget(budget)))
    answer = Answer.of(Tuning(found.trial, course.stages, "", 0, 0), course.records)
    return SimpleNamespace(answer=answer, records=course.records, course=course, found=found)


@pytest.mark.parametrize("budget", [1, 2, 3, 4.5, 14, 15, 24, 70])
def test_the_budget_is_never_exceeded_and_the_choice_was_trained_whole(budget):
    done = search(bowl(0.01), budget)
    prefixes = {}  # an independent count of the steps, with each shared stretch once a round
    for at, (_, jobs) in enumerate(done.course.stages):
        planned = done.course.sweep.plan(
            [job(workload="mlp").with_(done.records[number].settings) for number in jobs]
        )
        for trial in planned.trials:
            for step in range(trial.steps):
                key = at, trial.lineage, step, hash(trial.schedule.packed[: 4 * step + 4])
                prefixes[key] = None
    assert len(prefixes) / STEPS <= done.course.meter.spent + 1e-6
    assert budget - 3 < done.course.meter.spent <= budget + 1e-9
    assert done.answer.choice.records[0].steps == STEPS
    assert (done.answer.confirmation is not None) == (budget >= 15)
    assert ("Unconfirmed" in answers.lines(done.answer)[1]) == (budget < 15)


@pytest.mark.parametrize(
    ("best", "range_at", "values"),
    [
        (0.01, 0.01, {}),
        (1e-5, 1e-6, {}),  # fine-tuning: the range test's loss never falls
        (2.0, 1e-3, {}),
        (0.01, 10, {"objective": "val_accuracy"}),
        (0.01, 0.01, {"objective_at": "best"}),
    ],
)
def test_it_finds_the_rate_whatever_the_range_test_says(best, range_at, values):
    answer = search(bowl(best), 24, range_at, **values).answer
    assert answer.recommended.values["lr"] == best
    assert answer.recommended.family in ("wsd", "linear")


def test_it_finds_the_rate_of_a_model_that_overfits_only_at_full_length():
    def loss(settings, steps):
        return bowl(0.002 if steps == STEPS else 0.1)(settings, steps)

    assert search(loss, 24).answer.recommended.values["lr"] == 0.002


def test_three_trials_follow_the_trend_with_length():
    done = search(bowl(0.01, slope=-0.75), 3)
    short = [r for r in done.records if r.settings.get("steps_per_epoch") == STEPS // 4]
    assert done.answer.choice.values["lr"] < min(short, key=lambda r: r.value).settings["lr"]
    assert done.answer.choice.values["lr"] in (0.005, 0.01, 0.02)


@pytest.mark.parametrize("lost", [math.nan, 1e9])
def test_a_rate_that_diverges_on_some_seeds_is_not_recommended(lost):
    def loss(settings, steps):
        is_lost = settings["lr"] >= 0.1 and settings["seed"] % 2
        return lost if is_lost else bowl(0.1)(settings, steps)

    assert search(loss, 24).answer.recommended.values["lr"] == 0.05


def test_where_everything_diverges_there_is_no_answer():
    answer = search(lambda *_: math.nan, 24).answer
    assert answer.best_trial is None
    assert answers.lines(answer)[0].startswith("No answer")


def test_each_optimizer_is_tuned_at_its_own_rate():
    def loss(settings, steps):
        is_adam = settings["optimizer"] == "adam"
        return bowl(0.001 if is_adam else 0.5)(settings, steps) - (0.2 if is_adam else 0)

    shapes = [shape | {"optimizer": name} for shape in SHAPES for name in ("sgd", "adam")]
    answer = search(loss, 40, shapes=shapes).answer
    [rival] = answer.rivals
    assert [(s.values["optimizer"], s.values["lr"]) for s in (answer.choice, rival)] == [
        ("adam", 0.001),
        ("sgd", 0.5),
    ]


def test_a_larger_budget_repeats_the_earlier_search_and_confirms_on_fresh_seeds():
    small, large = (search(bowl(0.01, noise=0.05), budget) for budget in (24, 40))
    searched = [r.trial for r in small.records if r.purpose != "confirm"]
    assert len(set(searched) & {r.trial for r in large.records}) >= 0.8 * len(searched)
    seeds = {
        purpose: {r.settings["seed"] for r in large.records if r.purpose == purpose}
        for purpose in ("search", "confirm")
    }
    assert len(seeds["confirm"]) >= 5
    assert seeds["search"].isdisjoint(seeds["confirm"])


@pytest.mark.parametrize("seconds", [8, 20, 45])
def test_a_budget_of_time_is_kept_within_a_tenth(monkeypatch, seconds):
    done = search(bowl(0.01), seconds + 2, monkeypatch=monkeypatch)  # 2 s are kept for the report
    assert 0.8 * seconds < done.course.sweep.now <= 1.1 * seconds


@pytest.mark.parametrize(
    ("losses", "rates"),
    [
        ({0.1: 2, 0.3: 1}, [0.9]),
        ({0.1: 1}, [0.3, 0.033]),
        ({0.1: math.nan, 1: math.nan}, [0.01]),
        ({0.03: 2, 0.1: 1, 0.3: 2}, []),
        ({0.001: 2, 0.003: 1, 100: math.nan}, [0.55]),
    ],
)
def test_carrying_on_closes_edges_and_wide_gaps(losses, rates):
    study = simulations.study({("cosine", lr): [loss] for lr, loss in losses.items()})
    assert [rate for _, rate in edges.beyond(study)] == rates


def test_a_choice_that_loses_to_the_baseline_is_called_behind():
    lines = answers.lines(confirmed(np.random.default_rng(0), simulations.gaussian, 10, -5))
    assert lines[0].startswith("Keep the baseline")
    assert lines[2].startswith("It is behind: worse by 4.4 ± 0.64")


def confirmed(random, noise, seeds, gain):
    """The choice and its rival are equally good, and better than the baseline by `gain`."""
    luck = 0 if noise is simulations.counts else 20 + random.normal(size=seeds)
    found = []
    for family, role in {
        "cosine": "contender",
        "linear": "contender",
        "constant": "baseline",
    }.items():
        values = luck + noise(random, family, seeds) + (gain if role == "baseline" else 0)
        for seed, value in enumerate(values.tolist()):
            made = record(value, simulations.BASES[family], seed=seed)
            found.append(replace(made, trial=family, role=role, purpose="confirm"))
    return Answer.of(Tuning("cosine", [], "", 0, 0), found)


@pytest.mark.parametrize("noise", ["gaussian", "heavy_tailed", "unequal", "counts"])
@pytest.mark.parametrize("seeds", [3, 5])
def test_the_gain_s_interval_covers_the_truth_and_an_equal_baseline_is_kept(noise, seeds):
    random, draw = np.random.default_rng(0), getattr(simulations, noise)
    gain = 2 / 45 if noise == "counts" else 2
    gaps = [confirmed(random, draw, seeds, gain).gain.gap for _ in range(500)]
    assert np.mean([abs(gap.mean - gain) <= gap.margin for gap in gaps]) >= 0.95
    equal = [confirmed(random, draw, seeds, 0) for _ in range(500)]
    assert np.mean([answer.recommended is not answer.baseline for answer in equal]) <= 0.05
    kept = next(answer for answer in equal if answer.recommended is answer.baseline)
    assert answers.lines(kept)[0] == "Keep the baseline: decay=constant lr=0.1"


@pytest.mark.parametrize("duration", ["0.5%", "3ep", 5])
def test_short_runs_shorten_the_durations_that_were_typed(duration):
    done = search(bowl(0.01), 3, shapes=[{"decay": "wsd", "decay.cooldown": duration}])
    assert [stage for stage, _ in done.course.stages].count("short runs") >= 2
    assert done.answer.choice.values["decay.cooldown"] == duration
