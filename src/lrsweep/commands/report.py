"""`lrsweep report`: the summary and report again, from job folders alone."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from lrsweep.errors import InputError
from lrsweep.report.summary import Summary
from lrsweep.report.terminal import Terminal
from lrsweep.store import folders, names
from lrsweep.store.records import Record, job_folders


def report(sweeps: Sequence[Path]) -> None:
    """A report of several sweeps gets a new folder, so that each keeps its own."""
    records: list[Record] = []
    for sweep in sweeps:
        if not (jobs := job_folders(sweep.resolve())):
            raise InputError(f"{sweep} holds no trials. Name a sweep's folder: multirun/DATE/TIME.")
        records += map(Record.load, jobs)
    folder = sweeps[0] if len(sweeps) == 1 else Path(datetime.now().strftime(names.NEW_SWEEP))
    folders.check_replaceable(folder, names.REPORT)
    Summary(Terminal(), folder).concluded(records, complete=True)
