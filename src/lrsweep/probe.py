"""From jobs to trials: probe the workloads, compute the rates, and refuse what cannot train."""

import re
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from lrsweep import hardware, limits, schedules
from lrsweep.data import downloads, sources, splits
from lrsweep.errors import InputError, WorkerError
from lrsweep.identity import digest, versions
from lrsweep.origin import Origin
from lrsweep.pace import FIRST_SECONDS
from lrsweep.settings import Settings, within
from lrsweep.terminal import Terminal
from lrsweep.trials import Job, Objective, Probe, Recipe, Trial

_DIRECTIONS = {
    "min": "loss|error|entropy|hinge|divergence|poisson|logcosh|false_|_(r?mse|mae|mape|msle)$",
    "max": "_acc|auc|precision|recall|f1|fbeta|iou|io_u|_r2|similarity|sensitivity|specificity",
}


class Prober:
    """Remembers what it learns, so that each workload and schedule is looked at once a sweep."""

    def __init__(
        self, origin: Origin, cache: Path, submit: Callable[..., Future[Any]], terminal: Terminal
    ) -> None:
        self._origin, self._cache, self._submit, self._terminal = origin, cache, submit, terminal
        self._probes: dict[str, Probe] = {}
        self._data: dict[str, tuple[Path, splits.Description]] = {}
        self._rates: dict[str, tuple[schedules.Rates, str]] = {}
        self._nonce = secrets.token_hex()
        self.sources: dict[str, Sequence[Path]] = {}  # the user's files, by file.py:name

    def trials(self, jobs: Sequence[Job]) -> list[Trial]:
        """A trial for each job. Jobs that differ in nothing that takes effect get one id."""
        recipes = [Recipe.of(job, self._origin) for job in jobs]
        self._probe_custom([r for r in recipes if r.settings["workload"] == "custom"])
        limits.check_sweep(sum(map(self._steps, jobs, recipes)))
        return list(map(self._trial, jobs, recipes))

    def steps(self, job: Job) -> int:
        return self._steps(job, Recipe.of(job, self._origin))

    def _steps(self, job: Job, recipe: Recipe) -> int:
        probe = self._probe(recipe)
        limits.check_trial(job.settings["epochs"], probe.steps_per_epoch)
        return int(job.settings["epochs"] * probe.steps_per_epoch)

    def least_steps(self, job: Job) -> int:
        """The job's steps, as far as they are known without a worker."""
        named = job.settings.get("data", "digits") != "digits" and "data.path" not in job.settings
        custom = job.settings["workload"] == "custom"
        return int(job.settings["epochs"]) if named or custom else self.steps(job)

    def _trial(self, job: Job, recipe: Recipe) -> Trial:
        probe = self._probe(recipe)
        if job.save_model and job.settings["workload"] == "quadratic":
            raise InputError("save_model=true: the quadratic is no Keras model. Leave it out.")
        rates, rates_hash = self._schedule(job.used, probe.steps_per_epoch, recipe.code)
        lineage = digest(probe.fingerprint, recipe.key, versions(), probe.unknown and self._nonce)
        identity = digest(lineage, job.settings, rates_hash)
        return Trial(identity, lineage, job, recipe, probe, rates, _objective(job, probe))

    def _schedule(
        self, settings: Settings, steps_per_epoch: int, code: Path
    ) -> tuple[schedules.Rates, str]:
        settings = within(settings, "decay", "lr", "warmup", "epochs")
        if (key := digest(settings, steps_per_epoch)) not in self._rates:
            if settings["decay"] == "custom":
                rates, files = self._answer(self._submit("rates", settings, steps_per_epoch, code))
                self.sources[settings["decay.function"]] = files
            else:
                rates = schedules.rates(settings, steps_per_epoch)
            self._rates[key] = rates, digest(rates)
        return self._rates[key]

    def _probe(self, recipe: Recipe) -> Probe:
        if recipe.key not in self._probes:
            if recipe.settings["workload"] == "custom":
                self._probe_custom([recipe])
            else:
                self._probes[recipe.key] = self._probe_built_in(recipe.settings)
        return self._probes[recipe.key]

    def _probe_built_in(self, settings: Settings) -> Probe:
        memory = hardware.worker_memory(settings)
        if settings["workload"] == "quadratic":
            if memory > hardware.memory_limit():
                raise InputError(
                    f"workload.size={settings['workload.size']}: the matrix needs "
                    f"{memory / 1e9:,.1f} GB and there are {hardware.memory_limit() / 1e9:.1f}. "
                    "Lower workload.size."
                )
            steps = -(-settings["workload.examples"] // settings["batch_size"])
            return Probe(steps, "quadratic", "quadratic", memory)

        if (key := digest(within(settings, "data"))) not in self._data:
            folder = sources.prepare(settings, self._origin.home, self._cache, self._download)
            self._data[key] = folder, splits.Description.load(folder)
        folder, data = self._data[key]
        if settings["workload"] == "cnn" and len(data.shape) != 3:
            raise InputError(
                "workload=cnn needs images, and the data is a table. Use workload=mlp."
            )
        metrics = ("val_loss", *(["val_accuracy"] if data.classes else ["val_mae", "val_rmse"]))
        steps = -(-data.sizes["train"] // settings["batch_size"])
        validated = "validation" in data.sizes
        return Probe(
            steps,
            data.content,
            data.content,
            memory,
            metrics * validated,
            folder,
            notes=tuple(data.notes),
        )

    def _download(self, name: str) -> Path:
        return downloads.download(name, self._terminal.download)

    def _probe_custom(self, recipes: Sequence[Recipe]) -> None:
        """Probe side by side. Every seed takes its version from seed 0, so that all share one."""
        new = {recipe.key: recipe for recipe in recipes if recipe.key not in self._probes}
        bases = {key: replace(r, settings={**r.settings, "seed": 0}) for key, r in new.items()}
        wanted = {r.key: r for r in [*bases.values(), *new.values()] if r.key not in self._probes}
        # Trials that are compared must start alike, so a sweep has its factory called twice.
        futures = {
            key: self._submit("probe", recipe, at == 0 and len(recipes) > 1)
            for at, (key, recipe) in enumerate(wanted.items())
        }
        self._probes |= {key: self._answer(future) for key, future in futures.items()}
        for key, base in bases.items():
            self._probes[key] = replace(self._probes[key], version=self._probes[base.key].version)
            self.sources[base.settings["workload.factory"]] = self._probes[key].sources

    def _answer(self, future: Future[Any]) -> Any:
        if wait([future], FIRST_SECONDS).not_done:
            self._terminal.silent("Your code, called to prepare the sweep,", FIRST_SECONDS)
        try:
            return future.result()
        except WorkerError as error:
            raise InputError(f"The sweep could not be prepared.\n{error}") from None


def _objective(job: Job, probe: Probe) -> Objective:
    metric = job.objective or ("val_loss" if probe.metrics else "train_loss")
    if metric not in (known := ("train_loss", *probe.metrics)):
        why = "test metrics are never ranked" if metric.startswith("test_") else "no such metric"
        raise InputError(f"objective={metric}: {why}. Use one of {', '.join(known)}.")
    guesses = [way for way, words in _DIRECTIONS.items() if re.search(words, metric.lower())]
    if not job.direction and len(guesses) != 1:
        raise InputError(f"objective={metric}: is less better? Set direction=min or direction=max.")
    return Objective(metric, job.direction or guesses[0], job.objective_at)
