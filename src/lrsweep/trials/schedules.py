"""Each job's rates, computed once for all that have the same."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lrsweep.config.schema import Settings
from lrsweep.config.settings import within
from lrsweep.digests import digest
from lrsweep.schedules.families import Vector
from lrsweep.schedules.rates import Rates, Schedule, compute_rates
from lrsweep.trials.requests import Answer, CompiledRates, CustomRates, Probing, Request
from lrsweep.trials.trial import Probe, Recipe


@dataclass(frozen=True)
class Planned:
    schedule: Schedule
    ignores_lr: bool = False  # a custom one, whose function does not take it
    sources: dict[str, tuple[Path, ...]] = field(default_factory=dict)


class Schedules:
    def __init__(self, workers: Probing) -> None:
        self._workers = workers
        self._known: dict[str, Planned] = {}

    def of(self, used: Settings, steps_per_epoch: int, recipe: Recipe, probe: Probe) -> Planned:
        settings = within(used, "decay", "lr", "warmup", "warmup_from", "epochs")
        task = within(used, "workload") if settings["decay"] == "compiled" else None
        key = digest(settings, steps_per_epoch, task)
        if key not in self._known:
            self._known[key] = self._plan(settings, steps_per_epoch, recipe, probe)
        return self._known[key]

    def _plan(
        self, settings: Settings, steps_per_epoch: int, recipe: Recipe, probe: Probe
    ) -> Planned:
        if settings["decay"] == "custom":
            request = CustomRates(settings, steps_per_epoch, recipe.code)
            computed = self._ask(request)
            sources = {request.user_code: computed.sources}
            return Planned(Schedule.of(computed.rates), not computed.reads_lr, sources)
        if settings["decay"] != "compiled":
            return Planned(Schedule.of(compute_rates(settings, steps_per_epoch)))
        own = self._compiled(recipe, probe, settings["epochs"] * steps_per_epoch)

        def function(steps: Vector, over: int) -> Vector:
            return own.take(steps.astype(int)).astype(np.float64)

        return Planned(Schedule.of(compute_rates(settings, steps_per_epoch, function)))

    def _compiled(self, recipe: Recipe, probe: Probe, steps: int) -> Rates:
        assert probe.compiled
        if probe.compiled.schedule:
            return self._ask(CompiledRates(recipe, steps))
        return np.full(steps, probe.compiled.rate, np.float32)

    def _ask(self, request: Request[Answer]) -> Answer:
        [answer] = self._workers.answers([self._workers.submit(request)])
        return answer
