"""`lrsweep report`: the summary and report again, from job folders alone."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from lrsweep import folders, records
from lrsweep.analysis import analyse
from lrsweep.errors import InputError
from lrsweep.report import page
from lrsweep.terminal import Terminal, near


def rebuild(sweeps: Sequence[Path]) -> None:
    """A report of several sweeps gets a new folder, so that each keeps its own."""
    found: list[records.Record] = []
    for sweep in sweeps:
        if not (jobs := records.folders(sweep.resolve())):
            raise InputError(f"{sweep} holds no trials. Name a sweep's folder: multirun/DATE/TIME.")
        found += map(records.Record.load, jobs)
    folder = sweeps[0]
    if len(sweeps) > 1:
        folder = Path(datetime.now().strftime("multirun/%Y-%m-%d/%H-%M-%S-%f"))
    folders.check_replaceable(folder, folders.REPORT)
    studies = analyse(found)
    summary, report, *_ = page.write(folder, studies)
    terminal = Terminal()
    terminal.verdicts(studies)
    terminal.where([("Report", near(report)), ("Results", near(summary))])
