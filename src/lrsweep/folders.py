"""A launch's folder, which no other launch shares, and where no file of the user's is replaced."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from lrsweep import records
from lrsweep.errors import InputError
from lrsweep.files import to_yaml, write_text
from lrsweep.trials import Job

# What a file of lrsweep's making has near its start.
_MARKS = {
    "summary.csv": b"job,status,reused",
    "report.html": b"<title>lrsweep",
    "multirun.yaml": b"lrsweep",
    "optimization_results.yaml": b"name: optuna",
    "run.sh": b"lrsweep run",
    "config.yaml": b"objective_at",
    "trial.json": b'{"home": ',
    "metrics.csv": b"step,epoch,learning_rate",
    **dict.fromkeys(("curves.png", "rates.png", "range_test.png"), b"lrsweep"),
}
_MARKED_BY = {"reproduce": "run.sh", ".hydra": "config.yaml"}  # for a folder, a file inside it
REPORT = ("summary.csv", "report.html", "curves.png")
_OF_SWEEP = (*REPORT, "range_test.png", "multirun.yaml", "optimization_results.yaml", "reproduce")
_OF_JOB = (
    *(records.FILE, ".hydra", "metrics.csv", "evaluate_results(*).csv"),
    *("model.keras", "error.txt"),
)


@contextmanager
def claimed(folder: Path, jobs: Iterable[Path]) -> Iterator[None]:
    """Hold the folder. What an earlier launch wrote there moves to `.earlier/<time>/`."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lrsweep.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another sweep is writing to {folder}. Choose another folder.") from None
    try:
        check_jobs(jobs)
        if earlier := _jobs_of_earlier_launch(folder):
            _set_aside(folder, earlier)
        else:
            check_replaceable(folder, _OF_SWEEP)
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


def check_jobs(jobs: Iterable[Path]) -> None:
    for job in jobs:
        if job.is_dir() and not _is_ours(job / records.FILE):
            check_replaceable(job, _OF_JOB)


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    for path in _present(folder, names):
        if not _is_ours(path):
            raise InputError(
                f"{path} would be replaced, and lrsweep did not write it. "
                "Move it away, or choose another folder."
            )


def _present(folder: Path, names: Iterable[str]) -> list[Path]:
    return [path for name in names for path in folder.glob(name)]


def _is_ours(path: Path) -> bool:
    if path.name == "curves.png" and _is_ours(path.with_name("report.html")):
        return True
    if path.name in _MARKED_BY:
        path = path / _MARKED_BY[path.name]
    if path.name not in _MARKS or not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARKS[path.name] in file.read(10_000)


def _jobs_of_earlier_launch(folder: Path) -> list[Path]:
    """A sweep in a folder further down is no business of this one."""
    others = {file.parent for file in folder.glob("*/**/reproduce")}
    return [
        job
        for job in records.folders(folder)
        if others.isdisjoint([job, *job.parents]) and _is_ours(job / records.FILE)
    ]


def _set_aside(folder: Path, jobs: Iterable[Path]) -> None:
    earlier = folder / ".earlier" / datetime.now().strftime("%Y-%m-%d_%H-%M-%S-%f")
    paths = _present(folder, _OF_SWEEP) + [path for job in jobs for path in _present(job, _OF_JOB)]
    for path in paths:
        target = earlier / path.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)


def write_config(job: Job) -> None:
    write_text(job.folder / ".hydra/config.yaml", to_yaml(job.config.recorded))
    write_text(job.folder / ".hydra/overrides.yaml", to_yaml(job.overrides))


def discard(folder: Path, job: Path | None = None) -> None:
    """Take away what a launch made before it was refused."""
    if folder.is_dir() and not _jobs_of_earlier_launch(folder):
        for log in folder.glob("logs/worker-*.log"):
            log.unlink()
        for empty in (job, folder / "logs", folder, folder.parent):
            if empty and empty != Path.cwd():
                with suppress(OSError):
                    empty.rmdir()
