"""What lasts for a whole launch: its origin, its sweep, and its claim on the sweep's folder."""

import math
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hydra.types import RunMode

from lrsweep import folders, reproduce
from lrsweep.launch.compose import typed
from lrsweep.origin import Origin
from lrsweep.records import Record
from lrsweep.sweeps import Sweep
from lrsweep.trials import Job, Trial

_GRID_SWEEPERS = ("GridSweeper", "BasicSweeper")


def origin_of(hydra: Any, program: Sequence[str], pickled: bytes | None) -> Origin:
    home = Path(hydra.runtime.cwd)
    sources = {source.provider: Path(source.path) for source in hydra.runtime.config_sources}
    configs = tuple(sources[name] for name in ("main", "command-line") if name in sources)
    flags = [f"--config-dir={os.path.relpath(folder, home)}" for folder in configs[1:]]
    flags += [f"--config-name={name}" for name in {hydra.job.config_name} - {"config"}]
    overrides = [o for o in typed(hydra, "hydra") if not o.startswith("hydra.mode=")]
    folder, multirun = home / hydra.sweep.dir, hydra.mode == RunMode.MULTIRUN
    if not multirun and not Path(hydra.runtime.output_dir).is_relative_to(folder):
        folder = Path(hydra.runtime.output_dir)  # hydra.run.dir was set
    return Origin(
        home,
        folder,
        tuple(program),
        tuple(flags),
        (*typed(hydra), *overrides),
        configs,
        multirun=multirun,
        searched=not hydra.sweeper._target_.endswith(_GRID_SWEEPERS),
        pickled=pickled,
        environment=dict(hydra.job.env_set),
    )


def sweeper_value(record: Record) -> float:
    """What Hydra is told of a trial: if it diverged, the worst value there is."""
    return record.value if math.isfinite(record.value) else record.objective.sign * math.inf


class Holder:
    """Hydra tells a launcher of no last batch, so the sweep stays open until Hydra returns."""

    def __init__(self, resources: ExitStack, sweep: Sweep) -> None:
        self._configs = reproduce.read_configs(sweep.origin)
        resources.callback(folders.discard, sweep.origin.folder)
        self._claims = resources.enter_context(ExitStack())  # outlasts the sweep's report
        self.sweep = resources.enter_context(sweep)
        self.problem: str | None = None  # with a job that the sweep has no record of

    def prepare(self, jobs: Sequence[Job], merged: int = 0) -> list[Trial]:
        """The trials to run; none in a dry run."""
        if jobs[0].dry_run:
            from lrsweep.preview import preview

            preview(self.sweep, jobs, merged)
            return []
        return self.sweep.prepare(jobs, merged)

    def claim(self, reproducible: bool = True) -> None:
        """Take the folder, once nothing can refuse the sweep any more."""
        self._claims.enter_context(folders.claimed(self.sweep.origin.folder))
        if reproducible:
            reproduce.write(self.sweep.origin, self._configs, self.sweep.prober.sources)
