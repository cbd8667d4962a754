"""`lrsweep list`: this folder's sweeps, newest first."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from lrsweep.errors import InputError
from lrsweep.report import conclusions
from lrsweep.report.terminal import Terminal, pasteable
from lrsweep.store import names
from lrsweep.store.records import Record, job_folders
from lrsweep.verdict.conclusion import Conclusion

_STUDIES = 3  # of one sweep


def list_sweeps() -> None:
    terminal = Terminal()
    sweeps: dict[Path, list[Record]] = defaultdict(list)
    for folder in job_folders(Path(names.OUTPUT).resolve()):
        try:
            record = Record.load(folder)
            sweeps[record.sweep].append(record)
        except InputError as error:
            terminal.warn(str(error))
    if not sweeps:
        terminal.say(f"There are no sweeps in {names.OUTPUT}/ here.")
    for sweep in sorted(sweeps, key=lambda sweep: (sweeps[sweep][0].launched, sweep), reverse=True):
        try:
            _say(terminal, sweep, sorted(sweeps[sweep], key=lambda record: record.job))
        except InputError as error:
            terminal.warn(str(error))


def _say(terminal: Terminal, sweep: Path, records: Sequence[Record]) -> None:
    verdicts = list(conclusions.verdicts(Conclusion.of(sweep, records)).items())
    terminal.say(f"{records[0].launched}  {pasteable(sweep)}  {conclusions.tally(records)}", "bold")
    for title, verdict in verdicts[:_STUDIES]:
        terminal.say(f"  {title}", "dim")
        for line in verdict.splitlines()[:3]:  # of an answer: what to use, and its gain
            terminal.say(f"  {line}", prose=True)
    if len(verdicts) > _STUDIES:
        terminal.say(f"  ... and {len(verdicts) - _STUDIES:,} more in its report")
    terminal.say()
