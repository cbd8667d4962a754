"""A worker's answers to the driver's requests."""

import sys
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from lrsweep.engine.requests import Describe, Hardware, Placement, Prepare, Segment
from lrsweep.errors import InputError, WorkerError
from lrsweep.training import defaults, devices, networks, optimizers
from lrsweep.training.custom import CustomTask
from lrsweep.training.held import HeldTasks
from lrsweep.training.loop import Loop
from lrsweep.training.quadratic import QuadraticTrainer
from lrsweep.training.runtime import Runtime
from lrsweep.training.trainer import Trainer
from lrsweep.training.watched import Watched
from lrsweep.trials import usercode, workloads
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


class Service:
    """Holds one built workload, which the scheduler's order of work makes the next one needed."""

    def __init__(self, hardware: Hardware, slot: int) -> None:
        sys.dont_write_bytecode = True  # bytecode hides an edit made in the same second
        self._hardware, self._slot = hardware, slot
        self._imports = Imports()
        self._built_in: dict[str, Loop] = {}  # at most one

    @cached_property
    def _placement(self) -> Placement:
        return replace(devices.take(self._hardware, self._slot), lacks=optimizers.lacking())

    @cached_property
    def _runtime(self) -> Runtime:
        machine = self._placement.machine
        return Runtime(machine.threads, self._placement.gpus > 0, machine.compile)

    @cached_property
    def _tasks(self) -> HeldTasks:
        return HeldTasks(self._imports, self._runtime)

    def answer(self, request: Request[Any]) -> object:
        """The request's answer, or the error to raise in its place."""
        try:
            return self._answer(request)
        except BaseException as error:
            self._built_in.clear()
            vars(self).pop("_tasks", None)
            if isinstance(error, InputError):
                return InputError(str(error))
            return WorkerError(usercode.explain(error))

    def _answer(self, request: Request[Any]) -> object:
        placement = self._placement  # before TensorFlow's first op
        match request:
            case Describe():
                return placement
            case Segment(recipe, probe):
                return self._loop(recipe, probe).train(request)
            case Prepare(recipe, probe):
                self._loop(recipe, probe).prepare()
                return None
            case ProbeTask(recipe):
                return self._call(recipe).probe()
            case FingerprintTask(recipe):
                return self._call(recipe).identity.fingerprint
            case CompiledRates(recipe, steps):
                own = (self._tasks.get(recipe) or self._call(recipe)).program.own_optimizer
                assert own
                return own.rates_at(np.arange(steps))
            case CustomRates(settings, steps_per_epoch, code):
                self._tasks.clear()  # their modules are about to be forgotten
                self._imports.reset(request.user_code)
                defaults.for_factory()
                schedule = CustomSchedule(settings, code)
                rates = schedule.rates(steps_per_epoch)
                return Computed(rates, schedule.reads_lr, self._imports.sources())
        raise TypeError(f"a worker cannot answer a {type(request).__name__}")

    def _call(self, recipe: Recipe, steps_per_epoch: int | None = None) -> CustomTask:
        self._built_in.clear()
        return self._tasks.call(recipe, steps_per_epoch)

    def _loop(self, recipe: Recipe, probe: Probe) -> Loop:
        machine = self._placement.machine
        if workloads.workload(recipe.settings).runs_user_code:
            task = self._task(recipe, probe)
            return Loop(task.trainer, task.identity.watched, machine)
        key = recipe.with_(seed=None).key
        if key not in self._built_in:
            self._built_in.clear()
            defaults.for_built_in()
            self._built_in[key] = Loop(self._trainer(recipe, probe), Watched([]), machine)
        return self._built_in[key]

    def _trainer(self, recipe: Recipe, probe: Probe) -> Trainer:
        if probe.data:
            return networks.trainer(recipe.settings, probe.data, self._runtime)
        return QuadraticTrainer(recipe.settings, self._runtime.on_gpu)

    def _task(self, recipe: Recipe, probe: Probe) -> CustomTask:
        held = None if probe.why_whole else self._tasks.get(recipe)
        task = held or self._call(recipe, probe.steps_per_epoch)
        identity = task.identity
        if identity.fingerprint != probe.fingerprint or (
            not held and identity.code(probe.sources) != probe.code
        ):
            raise InputError(
                "The factory's code or data changed during the sweep, or it draws unseeded random "
                "numbers. Run the sweep again."
            )
        return task
