"""`lrsweep.sweep`, `lrsweep.tune` and `lrsweep.range_test`, for a script or a notebook."""

import base64
import html
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from lrsweep.commands import tune as tune_command
from lrsweep.commands.range_test import suggest_rates
from lrsweep.config.origin import Memory
from lrsweep.config.overrides import spell
from lrsweep.errors import InputError
from lrsweep.launch import memory
from lrsweep.launch.entry import launch
from lrsweep.launch.origins import Caller
from lrsweep.launch.session import Outcome
from lrsweep.report import conclusions, spreadsheet
from lrsweep.shadowing import guarded
from lrsweep.store import names
from lrsweep.task import Task


@dataclass(frozen=True, repr=False)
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

    def __repr__(self) -> str:
        verdicts = (f"{title}\n{verdict}".strip() for title, verdict in self.verdicts.items())
        return "\n\n".join([*verdicts, *filter(None, [self.problem]), f"Results: {self.dir}"])

    def _repr_html_(self) -> str:
        return _inline(repr(self), self.dir / names.CURVES)


@dataclass(frozen=True, repr=False)
class RangeResult:
    """What a range test suggests.

    Attributes:
        dir: Its folder.
        rates: Five rates to sweep, as in `lrsweep.sweep(lr=result.rates)`.
    """

    dir: Path
    rates: list[float]

    def __repr__(self) -> str:
        return f"Rates to sweep: {', '.join(f'{rate:g}' for rate in self.rates)}"

    def _repr_html_(self) -> str:
        return _inline(repr(self), self.dir / names.RANGE_PICTURE)


def _inline(text: str, picture: Path) -> str:
    """For a notebook, which may not reach the file."""
    shown = f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>'
    if not picture.exists():
        return shown
    source = f"data:image/png;base64,{base64.b64encode(picture.read_bytes()).decode()}"
    return f'{shown}<img src="{source}" alt="The curves" style="max-width: 100%">'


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


def range_test(
    *overrides: str, task: Callable[..., Task] | None = None, **settings: Any
) -> RangeResult:
    """Do what `lrsweep range-test` does. Raises InputError if its one trial fails."""
    arguments, caller = _arguments(overrides, task, settings)
    with guarded():
        outcome = launch(arguments, caller, suggest_rates)
    if outcome is None or outcome.problem:
        raise InputError(f"The range test did not finish. {outcome and outcome.problem}")
    return RangeResult(outcome.folder, list(outcome.rates))


def _arguments(
    overrides: Sequence[str | PathLike[str]],
    task: Callable[..., Task] | None,
    settings: Mapping[str, Any],
) -> tuple[list[str], Caller]:
    arguments = [*map(str, overrides), *itertools.starmap(_override, settings.items())]
    pickled = None
    if task is not None:
        reference, pickled = memory.sent(task)
        arguments[:0] = ["workload=custom", spell("workload.factory", reference)]
    return arguments, Caller(memory=Memory(pickled, memory.module_values()))


def _override(key: str, value: Any) -> str:
    if isinstance(value, list | tuple | range) and key != "compare":
        return f"{key}=" + ",".join(spell(key, each).partition("=")[2] for each in value)
    return spell(key, value)


def _result(outcome: Outcome | None) -> Result:
    import pandas as pd

    if outcome is None:
        raise InputError("From Python, a sweep needs lrsweep's own launcher or sweeper.")
    conclusion = outcome.conclusion
    studies, answer = conclusion.studies, conclusion.answer
    folders = [record.folder for study in studies for record in study.records]
    summary = pd.DataFrame(spreadsheet.rows(studies)).assign(dir=folders)
    leaders = summary[summary["dir"].isin([best.folder for best in conclusion.best_trials])]
    verdicts = conclusions.verdicts(conclusion)
    contenders = spreadsheet.confirmed(answer) if answer else spreadsheet.contenders(studies)
    return Result(
        outcome.folder, summary, leaders, verdicts, pd.DataFrame(contenders), outcome.problem
    )
