"""`trial.json`, which is all that reports and replays need besides a job's rows."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lrsweep.config.jobs import Role
from lrsweep.config.naming import timestamp
from lrsweep.config.origin import Origin
from lrsweep.config.overrides import command, key_of, sets_environment
from lrsweep.config.schema import Settings
from lrsweep.digests import versions
from lrsweep.errors import InputError
from lrsweep.files import relative, write_text
from lrsweep.store import names
from lrsweep.trials.history import History, Machine, Status
from lrsweep.trials.objective import Objective
from lrsweep.trials.trial import Trial

FORMAT = 2
_PLACES = ("home", "sweep")  # saved as seen from the job's folder, so that they move with it

Purpose = Literal["grid", "range", "search", "confirm"]


@dataclass(frozen=True, eq=False)
class Record:
    """What is known of a trial. Until it ends that is `interrupted`, which a kill leaves true."""

    folder: Path
    home: Path
    job: int
    trial: str
    settings: Settings
    config: Mapping[str, Any]
    program: Sequence[str]
    overrides: Sequence[str]
    searched: bool
    steps_per_epoch: int
    fingerprint: str
    task_version: str
    versions: Mapping[str, str]
    objective: Objective
    sweep: Path  # its folder
    launched: str  # the sweep's date and time
    role: Role = "contender"
    code_date: str = ""
    batches: str = ""
    purpose: Purpose = "grid"
    environment: Mapping[str, str] = field(default_factory=dict)  # hydra.job.env_set
    schedule_version: str = ""  # of the user's own schedule, whose settings do not tell its rates
    optimizer: Mapping[str, Any] | None = None  # the class and arguments of the model's own
    status: Status = "interrupted"
    steps: int = 0  # trained so far, and so its rows
    reused: bool = False
    mlflow_run_id: str | None = None
    machines: Sequence[Machine] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)  # final; NaN if diverged
    best: float = math.nan  # the objective at its best epoch
    best_epoch: int | None = None
    error: str | None = None

    @classmethod
    def of(cls, trial: Trial, origin: Origin, purpose: Purpose) -> "Record":
        job, probe = trial.job, trial.probe
        is_the_user_s = job.settings["decay"] in ("custom", "compiled")
        own = probe.compiled if job.settings["optimizer"] == "compiled" else None
        return cls(
            folder=job.folder,
            home=origin.home,
            job=job.number,
            trial=trial.id,
            settings=job.settings,
            config=job.config.recorded,
            program=(*origin.program, *origin.flags),
            overrides=(*job.overrides, *filter(sets_environment, origin.overrides)),
            searched=origin.searched,
            steps_per_epoch=trial.steps_per_epoch,
            fingerprint=probe.fingerprint,
            task_version=probe.version,
            versions=versions(),
            objective=trial.objective,
            sweep=origin.folder,
            launched=origin.launched,
            role=job.role,
            code_date=probe.code_date,
            batches=probe.batches,
            purpose=purpose,
            environment=origin.recorded_environment,
            schedule_version=trial.schedule.digest if is_the_user_s else "",
            optimizer={"class": own.optimizer, "arguments": dict(own.arguments)} if own else None,
        )

    def ended(self, history: History, validated: Iterable[str]) -> "Record":
        """The record of a trial that finished or diverged. `validated` names its val_* metrics."""
        record = replace(self, machines=history.machines, steps=history.steps)
        if history.diverged:
            metrics = dict.fromkeys(["train_loss", *validated], math.nan)
            return replace(record, status="diverged", metrics=metrics)
        last = history.validation[-1] if history.validation else {}
        metrics = {"train_loss": float(history.losses[-1]), **last, **history.test}
        if self.objective.metric == "train_loss":
            by_epoch = history.losses[history.epoch_ends(self.steps_per_epoch)]
        else:
            by_epoch = np.array([epoch[self.objective.metric] for epoch in history.validation])
        epoch = int(np.nan_to_num(self.objective.sign * by_epoch, nan=np.inf).argmin())
        best = float(by_epoch[epoch])
        return replace(record, status="finished", metrics=metrics, best=best, best_epoch=epoch)

    @property
    def has_result(self) -> bool:
        return self.status in ("finished", "diverged")

    @property
    def command(self) -> str:
        """That gives the same numbers again, which depend on the threads."""
        engine = self.machines[0].overrides if self.machines else []
        others = [o for o in self.overrides if key_of(o) not in map(key_of, engine)]
        return command(self.program, [*others, *engine])

    @property
    def last(self) -> float:
        return self.metrics.get(self.objective.metric, math.nan)

    @property
    def value(self) -> float:
        """What the trial is ranked by; NaN unless it finished."""
        return self.last if self.objective.at == "last" else self.best

    @property
    def score(self) -> float:
        """The value, signed so that lower is better. Infinite if it is not a number."""
        return self.objective.sign * self.value if math.isfinite(self.value) else math.inf

    def save(self) -> None:
        fields = {key: value for key, value in vars(self).items() if key != "folder"}
        fields |= {key: relative(fields[key], self.folder) for key in _PLACES}
        fields["format"] = FORMAT
        write_text(self.folder / names.RECORD, json.dumps(fields, default=asdict) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Record":
        file = folder / names.RECORD
        try:
            fields = _migrated(json.loads(file.read_bytes()), folder)
            fields |= {key: (folder / fields[key]).resolve() for key in _PLACES}
            fields["objective"] = Objective(**fields["objective"])
            fields["machines"] = tuple(Machine(**machine) for machine in fields["machines"])
            return cls(folder=folder, **fields)
        except InputError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{folder} is not a job folder: it has no {file.name}. Name multirun/DATE/TIME/JOB."
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged ({error}). Run its sweep again.") from None


def _migrated(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    found = fields.pop("format")
    if found not in range(1, FORMAT + 1):
        raise InputError(f"{folder / names.RECORD} has format {found}. Upgrade lrsweep.")
    if found == 1:  # the other new fields have their defaults
        rows = folder / names.ROWS
        fields["steps"] = rows.read_bytes().count(b"\n") - 1 if rows.exists() else 0
        fields["launched"] = timestamp((folder / names.RECORD).stat().st_mtime)
        fields["sweep"] = "." if (folder / names.REPRODUCE).exists() else ".."
    return fields


def job_folders(sweep: Path) -> list[Path]:
    """Those under a folder, leaving out hidden ones."""
    found = []
    for folder, inner, files in os.walk(sweep):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        if names.RECORD in files:
            found.append(Path(folder))
    return found


def of_sweeps(sweeps: Iterable[Path]) -> list[Record]:
    records: list[Record] = []
    for sweep in sweeps:
        if not (jobs := job_folders(sweep.resolve())):
            raise InputError(f"{sweep} holds no trials. Name a sweep's folder: multirun/DATE/TIME.")
        records += sorted(map(Record.load, jobs), key=lambda record: record.job)
    return records
