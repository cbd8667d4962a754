"""`lrsweep report`: the summary and report again, from job folders alone."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from lrsweep.config.overrides import key_of
from lrsweep.errors import InputError
from lrsweep.launch.saved import question_of
from lrsweep.report.summary import Summary
from lrsweep.report.terminal import Terminal
from lrsweep.store import folders, names
from lrsweep.store.records import of_sweeps
from lrsweep.verdict.analysis import latest


def report(arguments: Sequence[str]) -> None:
    """A report of several sweeps gets a new folder, so that each keeps its own."""
    overrides = [a for a in arguments if "=" in a and not Path(a).exists()]
    sweeps = [Path(argument) for argument in arguments if argument not in overrides]
    if not sweeps:
        raise InputError("Name a sweep's folder: multirun/DATE/TIME.")
    records = of_sweeps(sweeps)
    folder = sweeps[0] if len(sweeps) == 1 else Path(datetime.now().strftime(names.NEW_SWEEP))
    if (folder / names.TUNING).exists() and "compare" in map(key_of, overrides):
        raise InputError(f"{folder} is a search, whose answer takes no compare=.")
    folders.check_replaceable(folder, names.REPORT)
    question = question_of(latest(records), overrides)
    Summary(Terminal(), folder, question=question).concluded(records, complete=True)
