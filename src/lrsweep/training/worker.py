"""What a worker can be asked to do."""

import sys
from pathlib import Path
from typing import Any

import tensorflow as tf

from lrsweep import hardware, usercode
from lrsweep.errors import InputError, WorkerError
from lrsweep.identity import digest
from lrsweep.process import Stale
from lrsweep.results import Machine
from lrsweep.schedules import Rates
from lrsweep.segments import Segment, Trained
from lrsweep.settings import Settings, within
from lrsweep.training import defaults, networks, trainer
from lrsweep.training.custom import Custom
from lrsweep.training.loop import KerasTrainer
from lrsweep.training.quadratic import Quadratic
from lrsweep.trials import Probe, Recipe


class Service:
    """Holds one built workload, which the engine's order of work makes the next one needed."""

    def __init__(self, threads: int, device: str, slot: int) -> None:
        sys.dont_write_bytecode = True  # bytecode hides an edit made in the same second
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(threads)
        tf.config.experimental.enable_op_determinism()
        self._threads, self._device, self._slot = threads, device, slot
        self._placed: tuple[Machine, int] | None = None
        self._code: str | None = None  # the reference to the user's code that has run here
        self._imports = usercode.Imports()
        self._built: dict[str, trainer.Trainer] = {}

    def answer(self, name: str, arguments: tuple[Any, ...]) -> Any:
        try:
            self.describe()
            return getattr(self, name)(*arguments)
        except Stale as stale:
            return stale
        except BaseException as error:
            self._built.clear()
            if isinstance(error, InputError):
                return InputError(str(error))
            return WorkerError(usercode.explain(error))

    def describe(self) -> tuple[Machine, int]:
        """Take a device. Returns where this worker trains, and how many GPUs the sweep may use."""
        if self._placed is None:
            gpus = tf.config.list_physical_devices("GPU")
            index = hardware.gpu_for(self._device, gpus, self._slot)
            mine = [] if index is None else [gpus[index]]
            tf.config.set_visible_devices(mine, "GPU")
            device = "cpu"
            for gpu in mine:
                tf.config.experimental.set_memory_growth(gpu, True)
                details = tf.config.experimental.get_device_details(gpu)
                device = f"gpu ({details.get('device_name', 'unnamed')})"
            machine = Machine(device, self._threads, hardware.cpu_model())
            self._placed = machine, len(gpus) if mine else 0
        return self._placed

    def _admit(self, reference: str | None) -> None:
        """What the user's code does to the process must not reach other code, or a built-in."""
        if self._code not in (None, reference):
            raise Stale
        self._code = reference

    def rates(
        self, settings: Settings, steps_per_epoch: int, home: Path
    ) -> tuple[Rates, tuple[Path, ...]]:
        self._admit(settings["decay.function"])
        self._built.clear()  # the workload's modules are about to be forgotten
        defaults.for_factory()
        self._imports.reset(settings["decay.function"])
        return usercode.custom_rates(settings, steps_per_epoch, home), self._imports.sources()

    def probe(self, recipe: Recipe, twice: bool) -> Probe:
        self._admit(recipe.settings["workload.factory"])
        self._built.clear()
        earlier = Custom(recipe, self._imports).fingerprint if twice else None
        custom = Custom(recipe, self._imports)
        probe = custom.probe()
        if earlier not in (None, probe.fingerprint):
            raise InputError(
                f"workload.factory={recipe.settings['workload.factory']} gave two different tasks "
                "for one seed. Seed what it draws: np.random.default_rng(0), not default_rng()."
            )
        self._built[recipe.key] = custom.trainer
        return probe

    def train(self, segment: Segment) -> Trained:
        settings, key = segment.recipe.settings, segment.recipe.key
        self._admit(settings.get("workload.factory"))
        if settings["workload"] != "custom":  # built-in workloads take the seed as an input
            key = digest(within(settings, "workload", "data", "optimizer", "batch_size"))
        if key not in self._built:
            self._built.clear()
            self._built[key] = self._build(segment.recipe, segment.probe)
        built = self._built[key]
        if isinstance(built, KerasTrainer):
            built.steps_per_epoch = segment.probe.steps_per_epoch
        return trainer.train(built, segment, self.describe()[0])

    def _build(self, recipe: Recipe, probe: Probe) -> trainer.Trainer:
        defaults.for_built_in()
        if recipe.settings["workload"] == "quadratic":
            return Quadratic(recipe.settings, on_gpu=self.describe()[1] > 0)
        if probe.data:
            return networks.trainer(recipe.settings, probe.data)
        custom = Custom(recipe, self._imports)
        if custom.fingerprint != probe.fingerprint:
            raise InputError(
                "The factory's code or data changed during the sweep, or it draws unseeded random "
                "numbers. Run the sweep again."
            )
        return custom.trainer
