"""`lrsweep.sweep`: a sweep from a script or a notebook."""

import ast
import json
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from lrsweep import tables
from lrsweep.errors import InputError
from lrsweep.launch.app import App
from lrsweep.launch.entry import launch
from lrsweep.origin import IN_MEMORY
from lrsweep.task import Task


@dataclass(frozen=True)
class Result:
    """How a sweep ended.

    Attributes:
        dir: The sweep's folder.
        summary: summary.csv as a DataFrame, with each trial's job folder as `dir`.
        leaders: The rows of the leading trial of each study.
        verdicts: Each study's verdict, by its title.
        problem: What failed or could not be tracked, if anything.
    """

    dir: Path
    summary: Any
    leaders: Any
    verdicts: dict[str, str]
    problem: str | None

    @property
    def best(self) -> Any:
        """The leading trial's row; of the first study if there are several; None if none leads."""
        return self.leaders.iloc[0] if len(self.leaders) else None


def sweep(*overrides: str, task: Callable[..., Task] | None = None) -> Result:
    """Do what `lrsweep run -m OVERRIDES` does, with `task` as the workload's factory.

    Raises InputError for bad input. A trial that fails does not raise: see its status.
    """
    import pandas as pd

    pickled = None
    if task is not None:
        reference, pickled = _factory(task)
        overrides = ("workload=custom", f"workload.factory={reference}", *overrides)
    app = App(("lrsweep", "run"), pickled)
    problem = launch(app, ["--multirun", *overrides])
    if app.holder is None:
        raise InputError("lrsweep.sweep needs lrsweep's own launcher or sweeper.")

    studies = app.holder.sweep.studies
    folders = [record.folder for study in studies for record in study.records]
    summary = pd.DataFrame(tables.summary(studies)).assign(dir=folders)
    leaders = summary[summary["dir"].isin([s.winner.folder for s in studies if s.winner])]
    verdicts = {study.title: study.verdict for study in studies}
    return Result(app.holder.sweep.origin.folder, summary, leaders, verdicts, problem)


def _factory(task: Callable[..., Task]) -> tuple[str, bytes | None]:
    """A function that a worker can import as it is now is named. Any other is pickled."""
    if not callable(task):
        raise InputError(f"task is a {type(task).__name__}. Pass a function that returns a Task.")
    name = getattr(task, "__name__", "")
    module = sys.modules.get(getattr(task, "__module__", ""))
    file = Path(getattr(module, "__file__", None) or "")
    with ExitStack() as cleanup:
        if module and file.suffix == ".py" and module.__name__ != IN_MEMORY:
            if _reassigned(module, file):
                cloudpickle.register_pickle_by_value(module)
                cleanup.callback(cloudpickle.unregister_pickle_by_value, module)
            elif getattr(module, name, None) is task:
                file = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
                where = module.__name__ if module.__package__ else file
                return json.dumps(f"{where}:{name}", ensure_ascii=False), None
        try:
            return f"{IN_MEMORY}:{name if name.isidentifier() else 'task'}", cloudpickle.dumps(task)
        except Exception as error:
            raise InputError(
                f"The task cannot be sent to a worker ({error}). Create what it uses inside it."
            ) from None


def _reassigned(module: ModuleType, file: Path) -> bool:
    """Whether a constant of the module is no longer what its file says, as after `m.UNITS = 8`."""
    written = {}
    for statement in ast.parse(file.read_bytes()).body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                with suppress(ValueError, TypeError):  # not a literal
                    written[name] = ast.literal_eval(value)
    return any(repr(getattr(module, name, None)) != repr(v) for name, v in written.items())
