"""A launch's folder, which no other launch shares, even if `hydra.sweep.dir` names it again."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from lrsweep import records
from lrsweep.errors import InputError
from lrsweep.files import to_yaml, write_text
from lrsweep.records import Record
from lrsweep.trials import Job

_OF_SWEEP = ("summary.csv", "report.html", "curves.png", "multirun.yaml", "reproduce")
_OF_JOB = (records.FILE, "metrics.csv", "evaluate_results(*).csv", "model.keras", "error.txt")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder. What an earlier launch wrote there moves to `.earlier/<time>/`."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another sweep is writing to {folder}. Choose another folder.") from None
    try:
        _set_aside(folder)
        yield
    finally:
        lock.release()
        (folder / ".lock").unlink(missing_ok=True)


def _set_aside(folder: Path) -> None:
    # A sweep in a folder further down is no business of this one.
    others = {file.parent for file in folder.glob("*/**/reproduce")}
    jobs = [job for job in records.folders(folder) if others.isdisjoint([job, *job.parents])]
    if not jobs:
        return
    earlier = folder / ".earlier" / datetime.now().strftime("%Y-%m-%d_%H-%M-%S-%f")
    places = [(folder, name) for name in _OF_SWEEP] + [(j, name) for j in jobs for name in _OF_JOB]
    for path in [path for place, name in places for path in place.glob(name)]:
        (target := earlier / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
    for job in jobs:  # from its record: in a single run, Hydra has already replaced these
        with suppress(InputError):
            record = Record.load(moved := earlier / job.relative_to(folder))
            write_config(moved / ".hydra", record)


def write_config(folder: Path, job: Job | Record) -> None:
    write_text(folder / "config.yaml", to_yaml(job.config))
    write_text(folder / "overrides.yaml", to_yaml(job.overrides))


def discard(folder: Path, job: Path | None = None) -> None:
    """Take away what a launch made before it was refused."""
    if job and (job / records.FILE).exists() and (job / ".hydra").exists():
        write_config(job / ".hydra", Record.load(job))  # it may hold an earlier launch's results
    elif folder.is_dir() and not records.folders(folder):
        if job:
            shutil.rmtree(job / ".hydra", ignore_errors=True)
        for log in folder.glob("logs/worker-*.log"):
            log.unlink()
        for empty in (job, folder / "logs", folder, folder.parent):
            if empty and empty != Path.cwd():
                with suppress(OSError):
                    empty.rmdir()
