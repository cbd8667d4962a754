"""lrsweep's launcher and sweeper.

Hydra imports this in every app, so it imports nothing of lrsweep. The work is done by the task
function, `lrsweep.launch.app.App`.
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
        self._context, self._app, self._config = hydra_context, task_function, config

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        return list(
            self._app.run_batch(self._context, self._config, job_overrides, initial_job_idx)
        )


class GridSweeper(Sweeper):
    """Like Hydra's basic sweeper, but checks all jobs first and merges those that are one trial."""

    def __init__(self, params: dict[str, str] | None = None) -> None:
        self._grid = [f"{key}={values}" for key, values in (params or {}).items()]

    def setup(self, *, hydra_context: HydraContext, task_function: Any, config: DictConfig) -> None:
        self.hydra_context, self._app, self.config = hydra_context, task_function, config
        self.launcher = Plugins.instance().instantiate_launcher(
            hydra_context, task_function, config
        )

    def sweep(self, arguments: list[str]) -> Any:
        overrides = [*self._grid, *arguments]
        return [self._app.run_grid(self.hydra_context, self.config, self.launcher, overrides)]
