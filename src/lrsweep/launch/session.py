"""The sweep of a launch, with the listeners that `lrsweep run` gives it."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra

from lrsweep.config.jobs import Job
from lrsweep.config.origin import Origin
from lrsweep.engine.listener import Batch, Listener
from lrsweep.launch.compose import config_names
from lrsweep.report import conclusions
from lrsweep.report.progress import Progress, Steps
from lrsweep.report.summary import Summary
from lrsweep.report.terminal import Terminal
from lrsweep.store import reproduce
from lrsweep.store.records import Record
from lrsweep.store.store import Store
from lrsweep.sweeps.sweep import Returned, Sweep
from lrsweep.tracking.connection import connected
from lrsweep.tracking.tracker import Report, Tracker
from lrsweep.trials.workloads import runs_user_code
from lrsweep.verdict.conclusion import Conclusion


@dataclass(frozen=True)
class Outcome:
    folder: Path
    conclusion: Conclusion = field(default_factory=Conclusion)
    rates: Sequence[float] = ()  # that a range test suggests
    problem: str | None = None  # why the exit status is 1, if it is


class Session:
    """Hydra tells a launcher of no last batch, so this stays open until Hydra returns."""

    def __init__(
        self,
        origin: Origin,
        hydra: Any,
        first: Job,
        width: int,
        store: Store,
        merged: int | None = 0,
        listeners: Sequence[Listener] = (),
    ) -> None:
        """The `first` job gives the `engine.*` and `tracking.*` of all."""
        self.terminal = terminal = Terminal()
        self._reproduction = _Reproduction(origin, hydra)
        self._summary = Summary(terminal, origin.folder, {"MLflow": _ui_command(first)})
        connection = connected(first, origin, store, terminal.warn)
        report = Report(origin, lambda: conclusions.verdicts(self._summary.conclusion))
        self._tracker = Tracker(connection, terminal.warn, report)
        # The summary's files are there before the tracker uploads them.
        usual = [Progress(terminal, merged), self._reproduction, self._summary, self._tracker]
        if width == 1:
            usual.append(Steps(terminal))
        self.sweep = Sweep(origin, first.engine, width, [*listeners, *usual], store)

    def read_configs(self, jobs: Sequence[Job]) -> None:
        """Keep the YAML that these jobs were composed from, for `reproduce/`."""
        self._reproduction.read_configs(jobs)

    def run(self, jobs: Sequence[Job]) -> list[Record]:
        self.read_configs(jobs)
        return self.sweep.run(jobs)

    def delegate(self, jobs: Sequence[Job], launch: Callable[[], Returned]) -> Returned:
        self.read_configs(jobs)
        # The user's code is left to the jobs: this may be a cluster's login node.
        self.sweep.plan([job for job in jobs if not runs_user_code(job.settings)])
        self._tracker.admit(jobs)
        return self.sweep.delegate(jobs, launch)

    def outcome(self) -> Outcome:
        """Once the sweep has been closed."""
        sweep = self.sweep
        return Outcome(sweep.origin.folder, self._summary.conclusion, problem=sweep.problem)


class _Reproduction(Listener):
    def __init__(self, origin: Origin, hydra: Any) -> None:
        self._origin, self._hydra = origin, hydra
        self._configs: dict[Path, str] = {}
        self._sources: dict[str, tuple[Path, ...]] = {}
        self._written: tuple[set[Path], set[str]] | None = None

    def read_configs(self, jobs: Sequence[Job]) -> None:
        """Before the batch is prepared, since the files may be edited meanwhile."""

        @cache
        def composed() -> set[str]:
            loader = GlobalHydra.instance().config_loader()
            return config_names(loader, self._hydra, (job.overrides for job in jobs))

        self._configs = reproduce.read_configs(self._origin, composed) | self._configs

    def claimed(self, batch: Batch) -> None:
        for trial in batch.trials:
            self._sources |= trial.sources
        known = set(self._configs), set(self._sources)
        if known != self._written:  # most of a search's rounds add nothing
            reproduce.write(self._origin, self._configs, self._sources)
            self._written = known


def _ui_command(job: Job) -> str:
    uri = job.config.recorded["tracking"]["uri"]
    return shlex.join(["lrsweep", "ui", *([f"tracking.uri={uri}"] if uri else [])])


def sweeper_value(record: Record) -> float:
    """What Hydra is told of a trial: if it diverged, the worst value there is."""
    return record.objective.sign * record.score
