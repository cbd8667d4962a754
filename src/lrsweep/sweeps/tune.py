"""`tune`: find the range, search at full length, and confirm the choice on fresh seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from statistics import fmean, stdev

from lrsweep.config import naming
from lrsweep.config.jobs import Job
from lrsweep.config.schema import SCHEDULE
from lrsweep.config.settings import RATES, is_under
from lrsweep.digests import digest
from lrsweep.engine.listener import Batch, Listener
from lrsweep.errors import InputError
from lrsweep.search import choice, rounds
from lrsweep.search.choice import Choice
from lrsweep.search.space import Candidate, Point, Scores, Shape, Space
from lrsweep.store.records import Record
from lrsweep.sweeps import range_test
from lrsweep.sweeps.course import Course
from lrsweep.sweeps.sweep import Sweep
from lrsweep.sweeps.works import Work

_SHORTEST_RANGE_TEST = 50  # steps


@dataclass(frozen=True)
class Found:
    trial: str | None  # the id of a trial of the choice
    good_rates: tuple[float, float, float] | None = None
    open_edges: Sequence[str] = ()


class Loader(Listener):
    """Loads the search's model while the workers start, so that no round waits for it."""

    def waiting(self) -> None:
        import_module("sklearn.gaussian_process")

    def planned(self, batch: Batch) -> None:
        self.waiting()


def space_of(
    sweep: Sweep, jobs: Sequence[Job], rates: Sequence[float], seeds: Sequence[int]
) -> Space:
    """`jobs` differ in what is to be searched, apart from the rate and the seed."""
    trials = sweep.plan([job.with_(seed=seeds[0]) for job in jobs]).trials
    check_validation(trials[0].probe.metrics)
    shapes = {}
    for trial in trials:
        arm = digest({k: v for k, v in trial.job.settings.items() if not is_under(k, SCHEDULE)})
        if "lr" not in trial.job.settings:
            raise InputError(
                f"decay={naming.family(trial.job.settings)} reads no lr here, so there is no rate "
                "to find. To compare with it, name it in baseline=."
            )
        shapes[arm, trial.schedule.digest, trial.rule] = Shape(trial.job, arm, trial.schedule.rates)
    floors = [job.settings.get(key) for job in jobs for key in RATES]
    floor = max((end for end in floors if isinstance(end, float)), default=0)
    return Space(list(shapes.values()), [rate for rate in rates if rate >= floor], seeds)


def check_validation(metrics: Sequence[str]) -> None:
    if not metrics:
        raise InputError(
            "tune needs validation data. The training loss always prefers the schedule that "
            "overfits most, and a last batch's is mostly noise. Give the Task a validation split, "
            "or use workload=mlp or cnn with data.validation above 0."
        )


def range_test_steps(space: Space, shape: Shape) -> int | None:
    steps = min(range_test.STEPS, shape.steps // 3)
    return steps if steps >= _SHORTEST_RANGE_TEST and len(space.rates) > 3 else None


def tune(course: Course, space: Space, baseline: Job, width: int) -> Found:
    scores = search(course, space, width)
    chosen = choice.choose(space, scores)
    if chosen is None:
        return Found(None)

    points = [Point(each, space.seeds[0]) for each in (chosen.best, chosen.rival) if each]
    works = with_baseline(list(map(Work.of, points)), baseline, course)
    confirmed = course.confirm(works, {point.seed for point in scores}, _label(chosen.best))
    own = _records_of(works[0].job, confirmed or course.records)
    return Found(own[0].trial, _good_rates(chosen, own), _open_edges(chosen, space))


def search(course: Course, space: Space, width: int) -> Scores:
    meter = course.meter
    if meter.is_exact and meter.left < len(space.arms):
        raise InputError(f"The budget must hold a trial for each of {len(space.arms)} groups.")

    def cost(points: Sequence[Point]) -> float:
        return course.cost(list(map(Work.of, points)))

    scores: Scores = {}
    starts = _first_guesses(course, space)
    while True:
        left = course.left_to_search()
        if all(point.steps for point in scores):  # however short the time, one is trained whole
            left = max(left, 1)
        following = rounds.next_round(space, scores, starts, rounds.Allowance(left, width, cost))
        if following is None:
            return scores
        works = list(map(Work.of, following.points))
        records = course.run(following.stage, works, _best_so_far(space, scores, course))
        scores |= {point: r.score for point, r in zip(following.points, records, strict=True)}
        if all(record.error for record in course.records):  # no rate is to blame for that
            return scores


def with_baseline(works: Sequence[Work], baseline: Job, course: Course) -> list[Work]:
    """The baseline comes last, unless it is one of them."""
    jobs = [*(work.job for work in works), baseline]
    *others, trial = course.sweep.plan(jobs).trials  # which fills in a compiled model's defaults
    same = [_without_seed(other.job) == _without_seed(trial.job) for other in others]
    roles = [
        replace(work, job=replace(work.job, role="both" if is_same else "contender"))
        for work, is_same in zip(works, same, strict=True)
    ]
    if any(same):
        return roles
    return [*roles, Work(replace(baseline, role="baseline"), trial.steps)]


def _first_guesses(course: Course, space: Space) -> dict[str, float]:
    """By arm: from a range test, if the budget has room and it shows anything; else the default."""
    anchors = list(map(rounds.anchor, space.arms.values()))
    guesses = {shape.arm: shape.job.settings["lr"] for shape in anchors}
    tests = {
        shape.arm: Work.range_test(shape, space.seeds[0], steps)
        for shape in anchors
        if (steps := range_test_steps(space, shape))
    }
    works = list(tests.values())
    if works and course.cost(works) <= course.meter.left - len(anchors):
        for arm, record in zip(tests, course.run("range test", works), strict=True):
            guesses[arm] = range_test.centre(record) or guesses[arm]
    return guesses


def _without_seed(job: Job) -> dict[str, object]:
    return {**job.used, "seed": None}


def _records_of(job: Job, records: Sequence[Record]) -> list[Record]:
    wanted = {**job.settings, "seed": None}
    return [r for r in records if r.purpose != "range" and {**r.settings, "seed": None} == wanted]


def _label(candidate: Candidate) -> str:
    settings = {**candidate.shape.job.settings, "lr": candidate.rate}
    return naming.describe(settings, ["lr", "warmup", "decay.cooldown", "optimizer"])


def _best_so_far(space: Space, scores: Scores, course: Course) -> str | None:
    chosen = choice.choose(space, scores)
    if chosen is None:
        return None
    records = _records_of(Work.of(Point(chosen.best, 0)).job, course.records)
    value = fmean(record.value for record in records)
    return f"{_label(chosen.best)}, {records[0].objective.metric} {value:.4g}"


def _good_rates(chosen: Choice, own: Sequence[Record]) -> tuple[float, float, float] | None:
    """About as well is within the tolerance, or within what a seed does if that is more."""
    values = [record.value for record in own if math.isfinite(record.value)]
    if not values:
        return None
    tolerance = chosen.best.shape.job.question.tolerance.of(abs(fmean(values)))
    margin = max(tolerance, stdev(values) if len(values) > 1 else 0)
    rates = chosen.good_rates(margin)
    return (*rates, margin) if rates else None


def _open_edges(chosen: Choice, space: Space) -> list[str]:
    rate, tried = chosen.best.rate, chosen.response.rates_tried(chosen.best.shape.arm)
    is_open = len(space.rates) > 1 and rate in (tried[0], tried[-1])
    return [chosen.best.shape.family] if is_open else []
