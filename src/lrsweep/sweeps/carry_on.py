"""`tune SWEEP_DIR`: close a sweep's open edges, then confirm its contenders on fresh seeds."""

from collections.abc import Callable, Sequence

from lrsweep.config.jobs import Job
from lrsweep.config.naming import varying
from lrsweep.digests import digest
from lrsweep.errors import InputError
from lrsweep.search import edges
from lrsweep.search.choice import FEWEST_SEEDS, seeds_to_confirm
from lrsweep.store.records import Record
from lrsweep.sweeps.course import Course
from lrsweep.sweeps.tune import Found, check_validation, with_baseline
from lrsweep.sweeps.works import Work
from lrsweep.verdict import ranking
from lrsweep.verdict.analysis import analyse
from lrsweep.verdict.setting import Setting
from lrsweep.verdict.study import Study

_EDGE_SEEDS = 2  # of the sweep's own, for each new rate

JobOf = Callable[[Record], Job]


def carry_on(course: Course, earlier: Sequence[Record], job_of: JobOf, baseline: Job) -> Found:
    """The earlier trials, of one study, are what is known. They cost nothing."""
    first = job_of(earlier[0])

    def known() -> Study:
        return analyse([*earlier, *course.records], first.question)[0]

    def work(setting: Setting, **changes: object) -> Work:
        record = setting.records[0]
        steps = record.settings["epochs"] * record.steps_per_epoch
        return Work(job_of(record).with_(changes), steps)

    check_unchanged(course, earlier[0], first)
    study = known()
    tried: set[str] = set()
    while True:
        left = course.left_to_search()
        works: list[Work] = []
        for best, rate in edges.beyond(study):
            more = [work(best, lr=rate, seed=seed) for seed in [*best.scores][:_EDGE_SEEDS]]
            trial = digest(more[0].job.used)
            if trial not in tried and course.cost([*works, *more]) <= left:
                tried.add(trial)  # one that fails leaves its edge open
                works += more
        if not works:
            break
        course.run("edges", works, study.label(study.leader) if study.leader else None)
        study = known()

    if study.leader is None:
        return Found(None)
    open_edges = [contender.name for contender in study.contenders if contender.edge]
    bests = [contender.best for contender in study.contenders if contender.best.is_ranked]
    works = with_baseline(list(map(work, bests[: _room(course)])), baseline, course)
    seen = {record.settings["seed"] for record in earlier}
    confirmed = course.confirm(works, seen, study.label(study.leader))
    trial_of_choice = (confirmed or study.leader.records)[0].trial
    return Found(trial_of_choice, _good_rates(study, study.leader), open_edges)


def check_unchanged(course: Course, record: Record, job: Job) -> None:
    [trial] = course.sweep.plan([job]).trials
    moved = ("data.path", "workload.factory")  # the version shows whether they hold the same
    changed = [key for key in varying([record.settings, trial.job.settings]) if key not in moved]
    if changed or trial.objective != record.objective:
        raise InputError(
            f"{record.sweep} has no trials with that {', '.join(changed) or 'objective'}. "
            "Leave the override out, or tune afresh."
        )
    check_validation(trial.probe.metrics)
    if trial.probe.version != record.task_version:
        raise InputError(
            f"The code or data has changed since {record.sweep} was run, so its trials say "
            "nothing of today's. Run that sweep again, or tune afresh."
        )


def _room(course: Course) -> int:
    """How many contenders the budget can confirm beside the baseline, with seeds to spare."""
    meter = course.meter
    seeds = max(seeds_to_confirm(meter.spent + meter.left), FEWEST_SEEDS)
    return max(1, int(min(meter.left / seeds, 9)) - 1)


def _good_rates(study: Study, leader: Setting) -> tuple[float, float, float] | None:
    """The rates on the leader's line whose mean is within the tolerance of its own."""
    margin = study.judge.tolerance.of(abs(leader.mean_score))
    line = [setting for setting in study.rate_lines.through(leader) if setting.is_ranked]
    good = [s.values["lr"] for s in line if ranking.deficit(s, leader) <= margin]
    return (min(good), max(good), margin) if len(line) > 1 else None
