"""A job folder: `trial.json`, which is all that reports and replays need, and the CSV files."""

import csv
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from lrsweep.errors import InputError
from lrsweep.files import atomic, relative, write_text
from lrsweep.identity import digest, versions
from lrsweep.origin import Origin, sets_environment
from lrsweep.results import History, Machine, Status
from lrsweep.schedules import Rates
from lrsweep.settings import Settings
from lrsweep.trials import Objective, Trial

FORMAT = 2
FILE = "trial.json"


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
    environment: Mapping[str, str] = field(default_factory=dict)  # hydra.job.env_set
    schedule_version: str = ""  # of a custom schedule, whose settings do not tell its rates
    status: Status = "interrupted"
    reused: bool = False
    mlflow_run_id: str | None = None
    machines: Sequence[Machine] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)  # final; NaN if diverged
    best: float = math.nan  # the objective at its best epoch
    best_epoch: int | None = None
    error: str | None = None

    @classmethod
    def of(cls, trial: Trial, origin: Origin) -> "Record":
        job, probe = trial.job, trial.probe
        return cls(
            folder=job.folder,
            home=origin.home,
            job=job.number,
            trial=trial.id,
            settings=job.settings,
            config=job.config.recorded,
            program=(*origin.program, *origin.flags),
            overrides=(*job.overrides, *filter(sets_environment, origin.overrides)),
            environment=origin.recorded_environment,
            searched=origin.searched,
            steps_per_epoch=probe.steps_per_epoch,
            fingerprint=probe.fingerprint,
            task_version=probe.version,
            versions=versions(),
            objective=trial.objective,
            schedule_version=digest(trial.rates) if job.settings["decay"] == "custom" else "",
        )

    def ended(self, history: History, validated: Iterable[str]) -> "Record":
        """The record of a trial that finished or diverged. `validated` names its val_* metrics."""
        record = replace(self, machines=history.machines)
        if history.diverged:
            metrics = dict.fromkeys(["train_loss", *validated], math.nan)
            return replace(record, status="diverged", metrics=metrics)
        last = history.validation[-1] if history.validation else {}
        metrics = {"train_loss": float(history.losses[-1]), **last, **history.test}
        if (metric := self.objective.metric) == "train_loss":
            by_epoch = history.losses[self.steps_per_epoch - 1 :: self.steps_per_epoch]
        else:
            by_epoch = np.array([epoch[metric] for epoch in history.validation])
        epoch = int(np.nan_to_num(self.objective.sign * by_epoch, nan=np.inf).argmin())
        best = float(by_epoch[epoch])
        return replace(record, status="finished", metrics=metrics, best=best, best_epoch=epoch)

    @property
    def last(self) -> float:
        return self.metrics.get(self.objective.metric, math.nan)

    @property
    def value(self) -> float:
        """What the trial is ranked by; NaN unless it finished."""
        return self.last if self.objective.at == "last" else self.best

    def save(self) -> None:
        fields = {key: value for key, value in vars(self).items() if key != "folder"}
        fields |= {"format": FORMAT, "home": relative(self.home, self.folder)}
        write_text(self.folder / FILE, json.dumps(fields, default=asdict) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Record":
        try:
            fields = json.loads((folder / FILE).read_bytes())
            # What later formats added has defaults, which are right for the earlier ones.
            if (found := fields.pop("format")) not in range(1, FORMAT + 1):
                raise InputError(f"{folder / FILE} has format {found}. Upgrade lrsweep.")
            fields["home"] = (folder / fields["home"]).resolve()
            fields["objective"] = Objective(**fields["objective"])
            fields["machines"] = tuple(Machine(**machine) for machine in fields["machines"])
            return cls(folder=folder, **fields)
        except InputError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{folder} is not a job folder: it has no {FILE}. Name multirun/DATE/TIME/JOB."
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{folder / FILE} is damaged ({error}). Run its sweep again."
            ) from None


def folders(sweep: Path) -> list[Path]:
    """The job folders under a folder, leaving out hidden ones."""
    found = []
    for folder, inner, files in os.walk(sweep):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        found += [Path(folder)] if FILE in files else []
    return found


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def _texts(values: Any) -> Iterator[str]:
    """The shortest texts that read back as the same float32."""
    return map(str, np.asarray(values, np.float32))


def write_rows(record: Record, rates: Rates, history: History) -> None:
    names = list(history.validation[0]) if history.validation else []
    ends = {
        (epoch + 1) * record.steps_per_epoch - 1: list(_texts([metrics[name] for name in names]))
        for epoch, metrics in enumerate(history.validation)
    }
    blank = [""] * len(names)

    def steps() -> Iterator[tuple[int, tuple[str, str]]]:
        return enumerate(zip(_texts(rates), _texts(history.losses), strict=False))

    write_csv(
        record.folder / "metrics.csv",
        ["step", "epoch", "learning_rate", "train_loss", *names],
        ((k, k // record.steps_per_epoch, *row, *ends.get(k, blank)) for k, row in steps()),
    )
    if "decay.staircase" in (settings := record.settings):
        rate = settings.get("decay.rate") or settings["decay.power"]
        name = f"evaluate_results(decay_rate={rate},staircase={settings['decay.staircase']}).csv"
        write_csv(
            record.folder / name,
            ["train_step", "learning_rate", "train_step", "train_loss"],
            ((k + 1, rate, k + 1, loss) for k, (rate, loss) in steps()),
        )


def read_rows(folder: Path) -> Any:
    """metrics.csv as a DataFrame; empty for a trial that never trained."""
    import pandas as pd

    if not (folder / "metrics.csv").exists():
        return pd.DataFrame(columns=["step", "epoch", "learning_rate", "train_loss"], dtype=float)
    return pd.read_csv(folder / "metrics.csv")
