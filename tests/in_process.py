"""A worker's part, done in the test's own process, which spares starting one."""

import gc
import math
from pathlib import Path

import numpy as np

from building import job
from lrsweep.config.origin import Origin
from lrsweep.engine.requests import Segment
from lrsweep.training.custom import CustomTask
from lrsweep.training.loop import Loop
from lrsweep.training.runtime import Runtime
from lrsweep.trials.history import Machine
from lrsweep.trials.imports import Imports
from lrsweep.trials.trial import Recipe

ON_CPU = Runtime()
gc.freeze()  # as a worker does, since each call of a factory collects


class Here:
    """Calls factories as one worker would, and trains their tasks."""

    def __init__(self):
        self._imports = Imports()

    def forget(self):
        self._imports.reset("")

    def task(self, factory, arguments=(), runtime=ON_CPU, like=None, **values):
        own = {
            "workload": "custom",
            "workload__factory": factory,
            "workload__args": dict(arguments),
        }
        chosen = job(**own | {"batch_size": 16} | values)
        return CustomTask(
            Recipe.of(chosen, Origin(Path.cwd(), Path())), self._imports, runtime, like=like
        )

    def train(self, task, probe, rates, snapshot=None, forks=False, save_model=False):
        segment = Segment(
            recipe=task.recipe,
            probe=probe,
            steps_per_epoch=probe.steps_per_epoch,
            rates=np.float32(rates),
            snapshot=snapshot,
            prefix=Path("snapshot"),
            shortest=math.inf,
            trials=["trial"],
            forks=forks,
            final=not forks,
            save_model=save_model,
        )
        return Loop(task.trainer, task.identity.watched, Machine("cpu", 1, "")).train(segment)
