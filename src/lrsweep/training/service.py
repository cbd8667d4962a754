"""A worker's answers to the driver's requests."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lrsweep.digests import digest
from lrsweep.engine.requests import Describe, Placement, Segment
from lrsweep.errors import InputError, WorkerError
from lrsweep.training import compiled, defaults, devices, factory, networks, optimizers
from lrsweep.training.custom import CustomTask
from lrsweep.training.loop import Loop
from lrsweep.training.quadratic import QuadraticTrainer
from lrsweep.training.trainer import Trainer
from lrsweep.training.watched import Watched
from lrsweep.trials import usercode, workloads
from lrsweep.trials.assigning import Assigner
from lrsweep.trials.custom_schedule import CustomSchedule
from lrsweep.trials.imports import Imports
from lrsweep.trials.requests import (
    CompiledRates,
    Computed,
    CustomRates,
    FingerprintTask,
    ProbeTask,
    Request,
)
from lrsweep.trials.trial import Probe, Recipe

_Built = tuple[Trainer, Watched]


class Service:
    """Holds one built workload, which the scheduler's order of work makes the next one needed."""

    def __init__(self, threads: int, device: str, slot: int) -> None:
        sys.dont_write_bytecode = True  # bytecode hides an edit made in the same second
        self._threads, self._device, self._slot = threads, device, slot
        self._placement: Placement | None = None
        self._imports = Imports()
        self._held: dict[str, Loop] = {}  # at most one

    def answer(self, request: Request[Any]) -> object:
        """The request's answer, or the error to raise in its place."""
        try:
            self._placement = self._placement or devices.take(
                self._device, self._threads, self._slot
            )
            return self._answer(request, self._placement)
        except BaseException as error:
            self._held.clear()
            if isinstance(error, InputError):
                return InputError(str(error))
            return WorkerError(usercode.explain(error))

    def _answer(self, request: Request[Any], placement: Placement) -> object:
        match request:
            case Describe():
                return replace(placement, lacks=optimizers.lacking())
            case Segment(recipe, probe):
                if _held_as(recipe) not in self._held or probe.why_whole:
                    self._held.clear()
                    built = self._build(recipe, probe, placement)
                    self._held[_held_as(recipe)] = Loop(*built, placement.machine)
                return self._held[_held_as(recipe)].train(request)
            case ProbeTask(recipe) | FingerprintTask(recipe):
                self._held.clear()
                task = CustomTask(recipe, self._imports)
                loop = Loop(task.trainer, task.identity.watched, placement.machine)
                self._held[_held_as(task.recipe)] = loop
                return task.probe() if isinstance(request, ProbeTask) else task.identity.fingerprint
            case CustomRates(settings, steps_per_epoch, code):
                self._held.clear()  # its modules are about to be forgotten
                self._imports.reset(request.user_code)
                defaults.for_factory()
                schedule = CustomSchedule(settings, code)
                rates = schedule.rates(steps_per_epoch)
                return Computed(rates, schedule.reads_lr, self._imports.sources())
            case CompiledRates(recipe, steps):
                self._held.clear()
                model = factory.call(recipe, self._imports, Assigner(recipe.memory.values)).model
                return compiled.rates(model, steps)
        raise TypeError(f"a worker cannot answer a {type(request).__name__}")

    def _build(self, recipe: Recipe, probe: Probe, placement: Placement) -> _Built:
        builders: dict[type[workloads.Workload], Callable[[], _Built]] = {
            workloads.Quadratic: lambda: _quadratic(recipe, placement),
            workloads.Network: lambda: _network(recipe, probe),
            workloads.Custom: lambda: _custom(recipe, probe, self._imports),
        }
        return builders[type(workloads.workload(recipe.settings))]()


def _held_as(recipe: Recipe) -> str:
    if workloads.workload(recipe.settings).seed_is_input:
        return digest({**recipe.settings, "seed": None})
    return recipe.key


def _quadratic(recipe: Recipe, placement: Placement) -> _Built:
    defaults.for_built_in()
    return QuadraticTrainer(recipe.settings, on_gpu=placement.gpus > 0), Watched([])


def _network(recipe: Recipe, probe: Probe) -> _Built:
    assert probe.data
    defaults.for_built_in()
    return networks.trainer(recipe.settings, probe.data), Watched([])


def _custom(recipe: Recipe, probe: Probe, imports: Imports) -> _Built:
    task = CustomTask(recipe, imports, probe.steps_per_epoch)
    identity = task.identity
    if (identity.fingerprint, identity.code(probe.sources)) != (probe.fingerprint, probe.code):
        raise InputError(
            "The factory's code or data changed during the sweep, or it draws unseeded random "
            "numbers. Run the sweep again."
        )
    return task.trainer, identity.watched
