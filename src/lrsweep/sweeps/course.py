"""The rounds of a search as they are trained: their cost, their records and the confirmation."""

import itertools
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from lrsweep.engine import tree
from lrsweep.schedules.rates import Schedule
from lrsweep.search.choice import FEWEST_SEEDS, MOST_SEEDS, kept_to_confirm
from lrsweep.search.rounds import Stage
from lrsweep.store.records import Purpose, Record
from lrsweep.sweeps.meter import Meter
from lrsweep.sweeps.sweep import Sweep
from lrsweep.sweeps.works import Work
from lrsweep.trials.trial import Trial

_FIRST_FRESH_SEED = 1000
_PURPOSES: dict[Stage, Purpose] = {
    "range test": "range",
    "short runs": "range",
    "confirmation": "confirm",
}


class Course:
    def __init__(self, sweep: Sweep, meter: Meter, say: Callable[[str], None]) -> None:
        self.sweep, self.meter, self._say = sweep, meter, say
        self.stages: list[tuple[Stage, list[int]]] = []
        self.records: list[Record] = []

    def cost(self, works: Sequence[Work]) -> float:
        """At most. Shared steps count once, and reused ones as if they were trained."""
        return _cost(self._trials(works), works)

    def run(self, stage: Stage, works: Sequence[Work], best: str | None = None) -> list[Record]:
        so_far = f"; best so far: {best}" if best else ""
        self._say(f"{stage.capitalize()}: {self.meter.describe()}{so_far}")
        began, first_folder = time.monotonic(), self.sweep.origin.folder / "0"
        jobs = [replace(work.job, number=0, folder=first_folder) for work in works]
        records = self.sweep.run(jobs, _PURPOSES.get(stage, "search"))
        seconds = None if any(r.reused for r in records) else time.monotonic() - began

        planned = self._trials(works)
        lengths = [
            trial.steps / work.full_steps for trial, work in zip(planned, works, strict=True)
        ]
        trained = list(map(_as_far_as_it_got, planned, records))
        self.meter.charge(lengths, _cost(trained, works), seconds, self.sweep.capacity)
        self.stages.append((stage, [record.job for record in records]))
        self.records += records
        return records

    def left_to_search(self) -> float:
        """In a budget of time, a wave more is kept: a round can end on a half-empty one."""
        kept = kept_to_confirm(self.meter.spent + self.meter.left)
        spare = self.sweep.capacity if kept and not self.meter.is_exact else 0
        return self.meter.left - kept - spare

    def confirm(self, settings: Sequence[Work], seen: Collection[int], best: str) -> list[Record]:
        """Train the settings on as many fresh seeds as the budget has left, if those are enough.

        The choice comes first. No result has a say in the number of seeds: in a budget of time,
        they are added while it lasts.
        """
        fresh = (seed for seed in itertools.count(_FIRST_FRESH_SEED) if seed not in seen)
        settings = list(settings)
        rivals = [work for work in settings[1:] if work.job.role == "contender"]
        while rivals and FEWEST_SEEDS * self.cost(settings) > self.meter.left + 1e-9:
            settings.remove(rivals.pop())  # the gain over the baseline matters more
        each_seed = self.cost(settings)
        records: list[Record] = []
        done = 0
        while True:
            seeds = int(min(self.meter.left / each_seed + 1e-9, MOST_SEEDS - done))
            if seeds < max(1, FEWEST_SEEDS - done):
                return records
            if not self.meter.is_exact:  # half of what seems to fit, and then a new estimate
                seeds = max(FEWEST_SEEDS - done, -(-seeds // 2))
            works = [
                replace(work, job=work.job.with_(seed=seed))
                for seed in itertools.islice(fresh, seeds)
                for work in settings
            ]
            records += self.run("confirmation", works, best)
            done += seeds
            if self.meter.is_exact:
                return records

    def _trials(self, works: Sequence[Work]) -> Sequence[Trial]:
        return self.sweep.plan([work.job for work in works]).trials


def _as_far_as_it_got(trial: Trial, record: Record) -> Trial:
    if record.status != "diverged":
        return trial
    return replace(trial, schedule=Schedule.of(trial.schedule.rates[: record.steps]))


def _cost(trials: Sequence[Trial], works: Sequence[Work]) -> float:
    # Where a rule will part a trial from the others is not known beforehand.
    trials = [replace(trial, lineage=trial.id) if trial.rule else trial for trial in trials]
    full_steps = {trial: work.full_steps for trial, work in zip(trials, works, strict=True)}
    branches = (root.branch for root in tree.plan(trials, {}))
    return sum(branch.steps_to_train() / full_steps[branch.trials[0]] for branch in branches)
