"""lrsweep's launcher and sweeper.

Hydra imports this in every app, so it imports nothing of lrsweep. The work is done by
`lrsweep.launch.multirun`, which the task function hands over.
"""

from collections.abc import Sequence
from typing import Any

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext
from omegaconf import DictConfig


class TreeLauncher(Launcher):
    """Trains a whole batch as one tree, on workers that stay warm for the next batch."""

    def setup(self, *, hydra_context: HydraContext, task_function: Any, config: DictConfig) -> None:
        self._multirun = task_function.multirun(hydra_context, config)

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        return list(self._multirun.launch(job_overrides, initial_job_idx))


class GridSweeper(Sweeper):
    """Like Hydra's basic sweeper, but checks all jobs first and merges those that are one trial."""

    def __init__(self, params: dict[str, str] | None = None) -> None:
        """`params`, the grid, is read from the config later, with its interpolations as written."""

    def setup(self, *, hydra_context: HydraContext, task_function: Any, config: DictConfig) -> None:
        self._multirun = task_function.multirun(hydra_context, config)
        launcher = Plugins.instance().instantiate_launcher(hydra_context, task_function, config)
        self.launcher = None if isinstance(launcher, TreeLauncher) else launcher

    def sweep(self, arguments: list[str]) -> Any:
        return [self._multirun.sweep(arguments, self.launcher)]
