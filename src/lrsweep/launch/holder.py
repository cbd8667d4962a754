"""What lasts for a whole launch: its origin, its sweep, and its claim on the sweep's folder."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import OmegaConf

from lrsweep import folders, reproduce
from lrsweep.concealed import conceal, revealed, texts
from lrsweep.files import relative, to_yaml, write_text
from lrsweep.launch.compose import config_names, runtime, typed
from lrsweep.masking import note_variables
from lrsweep.origin import Origin
from lrsweep.records import Record
from lrsweep.sweeps import Sweep
from lrsweep.trials import Job, Trial

_GRID_SWEEPERS = ("GridSweeper", "BasicSweeper")


def origin_of(hydra: Any, program: Sequence[str], pickled: bytes | None) -> Origin:
    facts = runtime(hydra)
    home = Path(facts["cwd"])
    sources = {source["provider"]: Path(source["path"]) for source in facts["config_sources"]}
    configs = tuple(sources[name] for name in ("main", "command-line") if name in sources)
    flags = [f"--config-dir={relative(folder, home)}" for folder in configs[1:]]
    flags += [f"--config-name={name}" for name in {hydra.job.config_name} - {"config"}]
    overrides = [o for o in typed(hydra, "hydra") if not o.startswith("hydra.mode=")]
    folder, multirun = home / hydra.sweep.dir, hydra.mode == RunMode.MULTIRUN
    if not multirun and not Path(facts["output_dir"]).is_relative_to(folder):
        folder = Path(facts["output_dir"])  # hydra.run.dir was set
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
        environment=revealed(dict(hydra.job.env_set)),
        recorded_environment=_recorded_environment(OmegaConf.to_container(hydra.job)),
    )


def _recorded_environment(job: Any) -> dict[str, str]:
    """From Hydra's `job` node as it was written."""
    recorded = job["env_set"] | {name: f"${{oc.env:{name}}}" for name in job["env_copy"]}
    note_variables(texts(recorded))
    return dict(conceal(recorded, recorded))


def write_master(path: Path, written: Any) -> None:
    """multirun.yaml: the launch's whole config with its interpolations, and no secrets."""
    written["hydra"]["job"]["env_set"] = _recorded_environment(written["hydra"]["job"])
    write_text(path, to_yaml(conceal(written, written)))


def sweeper_value(record: Record) -> float:
    """What Hydra is told of a trial: if it diverged, the worst value there is."""
    return record.value if math.isfinite(record.value) else record.objective.sign * math.inf


class Holder:
    """Hydra tells a launcher of no last batch, so the sweep stays open until Hydra returns."""

    def __init__(self, resources: ExitStack, sweep: Sweep, hydra: Any) -> None:
        self._hydra = hydra
        self._configs: dict[Path, str] = {}
        resources.callback(folders.discard, sweep.origin.folder)
        self._claims = resources.enter_context(ExitStack())  # outlasts the sweep's report
        self.sweep = resources.enter_context(sweep)
        self.problem: str | None = None  # with a job that the sweep has no record of

    def prepare(self, jobs: Sequence[Job], merged: int = 0) -> list[Trial]:
        """The trials to run; none in a dry run."""
        self.read_configs(jobs)
        if jobs[0].dry_run:
            from lrsweep.preview import preview

            preview(self.sweep, jobs, merged)
            return []
        return self.sweep.prepare(jobs, merged)

    def read_configs(self, jobs: Sequence[Job]) -> None:
        """Now, as the files may be edited while the sweep is prepared."""

        def names() -> set[str]:
            loader = GlobalHydra.instance().config_loader()
            return config_names(loader, self._hydra, (job.overrides for job in jobs))

        self._configs = reproduce.read_configs(self.sweep.origin, names) | self._configs

    def claim(self, jobs: Sequence[Job], reproducible: bool = True) -> None:
        """Take the folder, once nothing can refuse the batch any more."""
        origin, places = self.sweep.origin, [job.folder for job in jobs]
        if self.sweep.records:
            folders.check_jobs(places)
        else:
            self._claims.enter_context(folders.claimed(origin.folder, places))
        if reproducible:
            reproduce.write(origin, self._configs, self.sweep.prober.sources)
