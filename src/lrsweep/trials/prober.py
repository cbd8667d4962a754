"""From jobs to trials: probe the workloads, compute the rates, and refuse what cannot train."""

import secrets
from collections import defaultdict
from collections.abc import Sequence

from lrsweep.config import limits
from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.config.overrides import key_of
from lrsweep.digests import digest, versions
from lrsweep.errors import InputError
from lrsweep.trials import defaults
from lrsweep.trials.objective import Objective
from lrsweep.trials.reactive import Rule
from lrsweep.trials.requests import Probing
from lrsweep.trials.schedules import Schedules
from lrsweep.trials.trial import Probe, Recipe, Trial
from lrsweep.trials.workloads import Means, ReadData, Workload, workload


class Prober:
    """Remembers what it learns, so that each workload and schedule is looked at once a sweep."""

    def __init__(
        self, origin: Origin, read_data: ReadData, workers: Probing, compares: bool
    ) -> None:
        self._origin, self._read_data = origin, read_data
        self._workers, self._compares = workers, compares
        self._probes: dict[Workload, dict[str, Probe]] = defaultdict(dict)  # by recipe key
        self._schedules = Schedules(workers)
        self._has_read_lr = False
        self._launch = secrets.token_hex()  # in the id of what must not be reused

    def trials(self, jobs: Sequence[Job]) -> list[Trial]:
        """A trial for each job. Jobs that differ in nothing that takes effect get one id."""
        recipes = [Recipe.of(job, self._origin) for job in jobs]
        probes = self._probe(recipes)
        jobs = [defaults.filled(job, p.compiled) for job, p in zip(jobs, probes, strict=True)]
        limits.check_sweep(
            sum(
                limits.checked_steps(job.settings["epochs"], _steps_per_epoch(job, probe))
                for job, probe in zip(jobs, probes, strict=True)
            )
        )
        trials = list(map(self._trial, jobs, recipes, probes))
        self._has_read_lr |= any("lr" in trial.job.settings for trial in trials)
        self._check_lr_is_read(trials)
        return trials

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
        if recipe.settings["optimizer"] != job.settings["optimizer"]:
            recipe = Recipe.of(job, self._origin)
        steps_per_epoch = _steps_per_epoch(job, probe)
        planned = self._schedules.of(job.used, steps_per_epoch, recipe, probe)
        schedule, sources = planned.schedule, planned.sources
        if planned.ignores_lr:
            job = job.without("lr")
        if recipe.factory:
            sources = sources | {recipe.factory: probe.sources}
        launch = self._launch if probe.why_not_reusable else None
        task = probe.fingerprint, probe.parts, recipe.computation
        own = {**job.settings, "workload.factory": None}, schedule.digest
        alone = own if probe.why_whole else None
        lineage = digest(task, steps_per_epoch, versions(), launch, alone)
        return Trial(
            id=digest(lineage, own),
            lineage=lineage,
            job=job,
            recipe=recipe,
            probe=probe,
            schedule=schedule,
            steps_per_epoch=steps_per_epoch,
            objective=Objective.of(job, probe.metrics),
            sources=sources,
            rule=Rule.of(job.settings, steps_per_epoch, probe.metrics),
        )

    def _check_lr_is_read(self, trials: Sequence[Trial]) -> None:
        typed = [override for override in self._origin.overrides if key_of(override) == "lr"]
        function = trials[0].job.settings.get("decay.function") if trials else None
        if typed and function and not self._has_read_lr:
            raise InputError(
                f"{typed[0]} has no effect: {function} has no parameter named lr. "
                "Give it one, or leave lr out."
            )


def _steps_per_epoch(job: Job, probe: Probe) -> int:
    return int(job.settings.get("steps_per_epoch") or probe.steps_per_epoch)
