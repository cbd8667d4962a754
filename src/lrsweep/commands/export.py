"""`lrsweep export`: a trial's schedule and optimizer as code."""

from pathlib import Path

from lrsweep.errors import InputError
from lrsweep.report.code.snippets import snippets
from lrsweep.report.terminal import pasteable
from lrsweep.store import names
from lrsweep.store.records import Record, of_sweeps
from lrsweep.verdict.conclusion import Conclusion

_MOST_NAMED = 12


def export(folder: Path, library: str) -> None:
    is_job = (folder / names.RECORD).exists()
    print(snippets(Record.load(folder) if is_job else _leader(folder))[library].rstrip())


def _leader(sweep: Path) -> Record:
    conclusion = Conclusion.of(sweep, of_sweeps([sweep]))
    leaders = conclusion.best_trials
    if not leaders:
        raise InputError(f"{sweep} has no leader: no setting finished on all its seeds.")
    if len(leaders) > 1:
        choices = [
            f"\n  {pasteable(study.best_trial.folder)}    {study.title}"
            for study in conclusion.shown
            if study.best_trial
        ]
        raise InputError(
            f"{sweep} holds several studies. Name the leader of one:"
            + "".join(choices[:_MOST_NAMED])
        )
    return leaders[0]
