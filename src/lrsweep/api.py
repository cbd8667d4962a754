"""`lrsweep.sweep`: a sweep from a script or a notebook."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lrsweep.config.overrides import spell
from lrsweep.errors import InputError
from lrsweep.launch.entry import launch
from lrsweep.launch.factory import Factory
from lrsweep.launch.origins import Caller
from lrsweep.launch.session import Outcome
from lrsweep.report import sentences, spreadsheet
from lrsweep.task import Task


@dataclass(frozen=True)
class Result:
    """How a sweep ended.

    Attributes:
        dir: The sweep's folder.
        summary: summary.csv as a DataFrame, with each trial's job folder as `dir`.
        leaders: The rows of the leading trial of each study.
        verdicts: Each study's verdict, by its title.
        contenders: A DataFrame of each study's contenders, with their places and differences.
        problem: What failed or could not be tracked, if anything.
    """

    dir: Path
    summary: Any
    leaders: Any
    verdicts: dict[str, str]
    contenders: Any
    problem: str | None

    @property
    def best(self) -> Any:
        """The leading trial's row; of the first study if there are several; None if none leads."""
        return self.leaders.iloc[0] if len(self.leaders) else None


def sweep(*overrides: str, task: Callable[..., Task] | None = None) -> Result:
    """Do what `lrsweep run -m OVERRIDES` does, with `task` as the workload's factory.

    Raises InputError for bad input. A trial that fails does not raise: see its status.
    """
    caller = Caller()
    if task is not None:
        factory = Factory.of(task)
        overrides = ("workload=custom", spell("workload.factory", factory.reference), *overrides)
        caller = Caller(pickled=factory.pickled)
    outcome = launch(["--multirun", *overrides], caller)
    if outcome is None:
        raise InputError("lrsweep.sweep needs lrsweep's own launcher or sweeper.")
    return _result(outcome)


def _result(outcome: Outcome) -> Result:
    import pandas as pd

    studies = outcome.studies
    folders = [record.folder for study in studies for record in study.records]
    summary = pd.DataFrame(spreadsheet.rows(studies)).assign(dir=folders)
    leaders = summary[summary["dir"].isin([s.best_trial.folder for s in studies if s.best_trial])]
    verdicts = {study.title: sentences.headline(study) for study in studies}
    contenders = pd.DataFrame(spreadsheet.contenders(studies))
    return Result(outcome.folder, summary, leaders, verdicts, contenders, outcome.problem)
