"""`lrsweep.sweep` and `lrsweep.tune`, for a script or a notebook."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from lrsweep.commands import tune as tune_command
from lrsweep.config.overrides import spell
from lrsweep.errors import InputError
from lrsweep.launch.entry import launch
from lrsweep.launch.factory import Factory
from lrsweep.launch.origins import Caller
from lrsweep.launch.session import Outcome
from lrsweep.report import answers, sentences, spreadsheet
from lrsweep.shadowing import guarded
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


def sweep(*overrides: str, task: Callable[..., Task] | None = None, **settings: Any) -> Result:
    """Do what `lrsweep run -m OVERRIDES` does, with `task` as the workload's factory.

    Settings may also be keywords, where a list is an axis: `lr=[0.01, 0.1]`. Raises InputError for
    bad input. A trial that fails does not raise: see its status.
    """
    arguments, caller = _arguments(overrides, task, settings)
    with guarded():
        return _result(launch(["--multirun", *arguments], caller))


def tune(
    *overrides: str | PathLike[str], task: Callable[..., Task] | None = None, **settings: Any
) -> Result:
    """Do what `lrsweep tune` does. The result's `best` is a trial of the recommended setting."""
    arguments, caller = _arguments(overrides, task, settings)
    with guarded():
        return _result(tune_command.command(arguments, caller))


def _arguments(
    overrides: Sequence[str | PathLike[str]],
    task: Callable[..., Task] | None,
    settings: Mapping[str, Any],
) -> tuple[list[str], Caller]:
    arguments = [*map(str, overrides), *itertools.starmap(_override, settings.items())]
    if task is None:
        return arguments, Caller()
    factory = Factory.of(task)
    own = ["workload=custom", spell("workload.factory", factory.reference)]
    return [*own, *arguments], Caller(pickled=factory.pickled)


def _override(key: str, value: Any) -> str:
    if isinstance(value, list | tuple | range) and key != "compare":
        return f"{key}=" + ",".join(spell(key, each).partition("=")[2] for each in value)
    return spell(key, value)


def _result(outcome: Outcome | None) -> Result:
    import pandas as pd

    if outcome is None:
        raise InputError("From Python, a sweep needs lrsweep's own launcher or sweeper.")
    studies, answer = outcome.studies, outcome.answer
    folders = [record.folder for study in studies for record in study.records]
    summary = pd.DataFrame(spreadsheet.rows(studies)).assign(dir=folders)
    if answer:
        bests = [answer.best_trial]
        verdicts = {answer.study.title if answer.study else "": "\n".join(answers.lines(answer))}
        contenders = spreadsheet.confirmed(answer)
    else:
        bests = [study.best_trial for study in studies]
        verdicts = {study.title: sentences.headline(study) for study in studies}
        contenders = spreadsheet.contenders(studies)
    leaders = summary[summary["dir"].isin([best.folder for best in bests if best])]
    return Result(
        outcome.folder, summary, leaders, verdicts, pd.DataFrame(contenders), outcome.problem
    )
