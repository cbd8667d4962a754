"""`lrsweep tune`: from a model, or from a sweep, to a confirmed schedule."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from lrsweep.commands import earlier
from lrsweep.config.budget import Budget
from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.config.overrides import key_of, sets_environment, spell
from lrsweep.config.schema import OBJECTIVE, SCHEDULE, SUBJECT
from lrsweep.config.settings import is_under
from lrsweep.errors import InputError
from lrsweep.files import relative
from lrsweep.launch import baseline, compose, grid
from lrsweep.launch.composed import ComposedGrid
from lrsweep.launch.entry import launch, positional
from lrsweep.launch.origins import Caller
from lrsweep.launch.session import Outcome
from lrsweep.report.progress import Progress
from lrsweep.report.terminal import Terminal
from lrsweep.search.space import LADDER
from lrsweep.store.records import Record
from lrsweep.store.tuning import Tuning
from lrsweep.sweeps import carry_on, meter, tune_plan
from lrsweep.sweeps.course import Course
from lrsweep.sweeps.sweep import Sweep
from lrsweep.sweeps.tune import Found, Loader, space_of, tune

# The baseline, unless one is named
_AS_COMPILED = ("optimizer=compiled", "decay=compiled", "warmup=0")
_CONSTANT = ("decay=constant", "warmup=0")
_SEEDS = range(1000)  # those from 1000 on are kept for the confirmation
_OF_THE_SEARCH = ("grid", "budget")  # no part of any one trial

_ReadConfigs = Callable[[Sequence[Job]], None]


def command(arguments: Sequence[str], caller: Caller) -> Outcome | None:
    began = time.monotonic()
    targets = positional(arguments)
    rest = [argument for argument in arguments if argument not in targets]
    if targets and all(Path(target).is_dir() for target in targets):
        records = earlier.study(list(map(Path, targets)), rest)
        own = earlier.arguments(records, rest)
        run_grid = partial(_carry_on, records=records, typed=rest, began=began)
        return launch(["-m", *own], caller, run_grid=run_grid)
    if len(targets) > 1 or (targets and ":" not in targets[0]):
        raise InputError(
            f"{' '.join(targets)}: name a function that returns a Task, as in model.py:build, "
            "or the folder of a sweep."
        )
    task = ["workload=custom", spell("workload.factory", targets[0])] if targets else []
    return launch(["-m", "grid=tune", *task, *rest], caller, run_grid=partial(_afresh, began=began))


def _afresh(composed: ComposedGrid, began: float) -> None:
    by_key = {key_of(axis[0]): axis for axis in composed.axes}
    shapes = [axis for key, axis in by_key.items() if key not in ("lr", "seed")]
    jobs = grid.distinct(shapes, composed.composer)
    compose.check_typed(composed.typed, jobs)
    _check_searchable(by_key, jobs)

    def typed(key: str) -> list[float]:
        first = [axis[0] for axis in shapes]
        values = (composed.composer.job([*first, o], 0).settings[key] for o in by_key.get(key, ()))
        return list(dict.fromkeys(values))

    rates, seeds = sorted(typed("lr")) or LADDER, list(map(int, typed("seed"))) or _SEEDS
    first, budget = jobs[0], _budget(jobs[0])
    jobs = list(map(_as_trial, _worth_searching(jobs, composed.typed)))
    origin = replace(composed.origin, subcommand="tune", searched=True)
    if jobs[0].dry_run:
        terminal = Terminal()
        with Sweep(origin, jobs[0].engine, 2, [Progress(terminal)], composed.store) as sweep:
            space = space_of(sweep, jobs, rates, seeds)
            tune_plan.say(space, _baseline(composed, first, sweep), budget, terminal)
        return

    def search(course: Course, read_configs: _ReadConfigs) -> Found:
        space = space_of(course.sweep, jobs, rates, seeds)
        today = _baseline(composed, first, course.sweep)
        read_configs([today])
        return tune(course, space, today, meter.width(budget))

    _run(composed, origin, jobs, began, search)


def _carry_on(
    composed: ComposedGrid, records: Sequence[Record], typed: Sequence[str], began: float
) -> None:
    if any(len(axis) > 1 for axis in composed.axes):
        raise InputError("Carrying on from a sweep takes single values, not lists.")
    overrides = [o for o in composed.typed if key_of(o) in map(key_of, typed)]

    def job_of(record: Record) -> Job:
        own = [o for o in record.overrides if not sets_environment(o)]
        kept = [o for o in own if key_of(o) not in map(key_of, overrides)]
        return _as_trial(composed.composer.job([*kept, *overrides], 0))

    first = job_of(records[0])
    named = baseline.overrides(first)
    before = [record for record in records if record.role != "contender"]
    sweeps = tuple(dict.fromkeys(record.sweep for record in records))
    repeating = (*overrides, *filter(sets_environment, composed.origin.overrides))
    origin = replace(composed.origin, subcommand="tune", earlier=sweeps, overrides=repeating)
    if first.dry_run:
        tune_plan.say_carrying_on(records, first, _budget(first), Terminal())
        return

    def search(course: Course, read_configs: _ReadConfigs) -> Found:
        if before and not named:
            today = job_of(before[-1])
        else:
            today = _baseline(composed, first, course.sweep, afresh=True)
        read_configs([today])
        return carry_on.carry_on(course, records, job_of, today)

    _run(composed, origin, [first], began, search, records)


def _run(
    composed: ComposedGrid,
    origin: Origin,
    jobs: Sequence[Job],
    began: float,
    search: Callable[[Course, _ReadConfigs], Found],
    known: Sequence[Record] = (),
) -> None:
    first, budget = jobs[0], _budget(jobs[0])
    session = composed.open(origin, first, meter.width(budget), [Loader()])
    session.read_configs(jobs)
    course = Course(
        session.sweep, meter.of(budget, began), partial(session.terminal.say, prose=True)
    )
    found = search(course, session.read_configs)
    if not course.records:
        raise InputError(f"budget={first.config.used['budget']} leaves room for nothing. Raise it.")
    Tuning(
        choice=found.trial,
        stages=course.stages,
        budget=str(first.config.used["budget"]),
        trials=course.meter.spent,
        seconds=time.monotonic() - began,
        good_rates=found.good_rates,
        open_edges=found.open_edges,
        earlier=[relative(record.folder, origin.folder) for record in known],
    ).save(origin.folder)


def _check_searchable(axes: dict[str, list[str]], jobs: Sequence[Job]) -> None:
    for key, axis in axes.items():
        splits_the_study = is_under(key, (*SUBJECT, *OBJECTIVE))
        if len(axis) > 1 and splits_the_study and not is_under(key, jobs[0].question.compare):
            raise InputError(
                f"{key} has several values, whose trials cannot be ranked together. "
                f"Tune each on its own, or add compare={key}."
            )


def _worth_searching(jobs: list[Job], typed: Sequence[str]) -> list[Job]:
    """Schedule-free stands for doing without a decay, unless one is typed."""
    if "decay" in map(key_of, typed):
        return jobs
    free = [job for job in jobs if job.settings["optimizer"] == "schedule_free"]
    return [job for job in jobs if job not in free or job.settings["decay"] == "constant"] or jobs


def _baseline(composed: ComposedGrid, first: Job, sweep: Sweep, afresh: bool = False) -> Job:
    """`afresh` says that the grid's schedule is one contender's, and not the user's own."""
    named = baseline.overrides(first)
    [trial] = sweep.plan([first]).trials
    own = named or (_AS_COMPILED if trial.probe.compiled else _CONSTANT)
    left_out: tuple[str, ...] = SCHEDULE if afresh or not named else ()
    if own is _AS_COMPILED:
        left_out += ("optimizer",)
    axes = [axis for axis in composed.axes if not is_under(key_of(axis[0]), left_out)]
    if not named:  # of several optimizers, the first
        axes = [axis[:1] if key_of(axis[0]) == "optimizer" else axis for axis in axes]
    job = composed.composer.job(next(itertools.product(*baseline.axes(axes, own, first))), 0)
    compose.check_typed(own, [job])
    [planned] = sweep.plan([_as_trial(job)]).trials  # a bad one is refused before any training
    return planned.job


def _as_trial(job: Job) -> Job:
    own = (override for override in job.overrides if key_of(override) not in _OF_THE_SEARCH)
    return replace(job, overrides=tuple(own))


def _budget(job: Job) -> Budget:
    return Budget.parse(job.config.used["budget"])
