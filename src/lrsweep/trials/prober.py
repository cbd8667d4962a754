"""From jobs to trials: probe the workloads, compute the rates, and refuse what cannot train."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from lrsweep.config import limits
from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.config.settings import within
from lrsweep.digests import digest, versions
from lrsweep.errors import InputError
from lrsweep.schedules.rates import Schedule, compute_rates
from lrsweep.trials.objective import Objective
from lrsweep.trials.requests import CustomRates, Probing
from lrsweep.trials.trial import Probe, Recipe, Trial
from lrsweep.trials.workloads import Means, ReadData, Workload, workload

_Sources = dict[str, tuple[Path, ...]]


class Prober:
    """Remembers what it learns, so that each workload and schedule is looked at once a sweep."""

    def __init__(
        self, origin: Origin, read_data: ReadData, workers: Probing, compares: bool
    ) -> None:
        self._origin, self._read_data = origin, read_data
        self._workers, self._compares = workers, compares
        self._probes: dict[Workload, dict[str, Probe]] = defaultdict(dict)  # by recipe key
        self._schedules: dict[str, tuple[Schedule, _Sources]] = {}
        self._launch = secrets.token_hex()  # in the id of what must not be reused

    def trials(self, jobs: Sequence[Job]) -> list[Trial]:
        """A trial for each job. Jobs that differ in nothing that takes effect get one id."""
        recipes = [Recipe.of(job, self._origin) for job in jobs]
        probes = self._probe(recipes)
        limits.check_sweep(
            sum(
                limits.checked_steps(job.settings["epochs"], _steps_per_epoch(job, probe))
                for job, probe in zip(jobs, probes, strict=True)
            )
        )
        return list(map(self._trial, jobs, recipes, probes))

    def _probe(self, recipes: Sequence[Recipe]) -> list[Probe]:
        new: dict[Workload, dict[str, Recipe]] = defaultdict(dict)
        for recipe in recipes:
            kind = workload(recipe.settings)
            if recipe.key not in self._probes[kind]:
                new[kind][recipe.key] = recipe
        for kind, of_kind in new.items():
            means = Means(self._read_data, self._workers, self._probes[kind], self._compares)
            self._probes[kind] |= kind.probe(list(of_kind.values()), means)
        return [self._probes[workload(recipe.settings)][recipe.key] for recipe in recipes]

    def _trial(self, job: Job, recipe: Recipe, probe: Probe) -> Trial:
        if job.save_model and not workload(job.settings).has_model:
            raise InputError(
                f"save_model=true: the {job.settings['workload']} is no Keras model. Leave it out."
            )
        steps_per_epoch = _steps_per_epoch(job, probe)
        schedule, sources = self._schedule(job, steps_per_epoch, recipe.code)
        if recipe.factory:
            sources = sources | {recipe.factory: probe.sources}
        launch = self._launch if probe.why_not_reusable else None
        lineage = digest(probe.fingerprint, recipe.key, steps_per_epoch, versions(), launch)
        return Trial(
            id=digest(lineage, job.settings, schedule.digest),
            lineage=lineage,
            job=job,
            recipe=recipe,
            probe=probe,
            schedule=schedule,
            steps_per_epoch=steps_per_epoch,
            objective=Objective.of(job, probe.metrics),
            sources=sources,
        )

    def _schedule(self, job: Job, steps_per_epoch: int, code: Path) -> tuple[Schedule, _Sources]:
        settings = within(job.used, "decay", "lr", "warmup", "epochs")
        key = digest(settings, steps_per_epoch)
        if key in self._schedules:
            return self._schedules[key]
        if "decay.function" in settings:
            request = CustomRates(settings, steps_per_epoch, code)
            [(rates, files)] = self._workers.answers([self._workers.submit(request)])
            self._schedules[key] = Schedule.of(rates), {request.user_code: files}
        else:
            self._schedules[key] = Schedule.of(compute_rates(settings, steps_per_epoch)), {}
        return self._schedules[key]


def _steps_per_epoch(job: Job, probe: Probe) -> int:
    return int(job.settings.get("steps_per_epoch") or probe.steps_per_epoch)
