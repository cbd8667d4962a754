"""A launch's folder, which no other launch shares, and where no file of the user's is replaced."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from lrsweep.config.jobs import Job
from lrsweep.errors import InputError
from lrsweep.files import to_yaml, write_text
from lrsweep.store import names, records

# What a file of lrsweep's making has near its start.
_MARKS = {
    names.SUMMARY: b"job,status,reused",
    names.PAGE: b"<title>lrsweep",
    names.MASTER_CONFIG: b"lrsweep",
    names.OPTUNA_RESULTS: b"name: optuna",
    names.TUNING: b'"stages": ',
    names.SCRIPT: b"exec lrsweep",
    names.CONFIG: b"objective_at",
    names.RECORD: b'{"home": ',
    names.ROWS: b"step,epoch,learning_rate",
    **dict.fromkeys((names.CURVES, names.RATES_PICTURE, names.RANGE_PICTURE), b"lrsweep"),
}
_MARKED_BY = {names.REPRODUCE: names.SCRIPT, names.HYDRA: names.CONFIG}  # a folder, by a file in it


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
            check_replaceable(folder, (names.SUMMARY, names.PAGE))
            _set_aside(folder, earlier)
        else:
            check_replaceable(folder, names.OF_SWEEP)
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


def check_jobs(jobs: Iterable[Path]) -> None:
    for job in jobs:
        if job.is_dir() and not _is_ours(job / names.RECORD):
            check_replaceable(job, names.OF_JOB)


def check_replaceable(folder: Path, patterns: Iterable[str]) -> None:
    for path in _present(folder, patterns):
        if not _is_ours(path):
            raise InputError(
                f"{path} would be replaced, and lrsweep did not write it. "
                "Move it away, or choose another folder."
            )


def _present(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _is_ours(path: Path) -> bool:
    if path.name == names.CURVES and _is_ours(path.with_name(names.PAGE)):
        return True
    if path.name in _MARKED_BY:
        path = path / _MARKED_BY[path.name]
    if path.name not in _MARKS or not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARKS[path.name] in file.read(10_000)


def _jobs_of_earlier_launch(folder: Path) -> list[Path]:
    """A sweep in a folder further down is no business of this one."""
    others = {file.parent for file in folder.glob(f"*/**/{names.REPRODUCE}")}
    return [
        job
        for job in records.job_folders(folder)
        if others.isdisjoint([job, *job.parents]) and _is_ours(job / names.RECORD)
    ]


def _set_aside(folder: Path, jobs: Iterable[Path]) -> None:
    earlier = folder / names.EARLIER / datetime.now().strftime("%Y-%m-%d_%H-%M-%S-%f")
    paths = _present(folder, names.OF_SWEEP) + [
        path for job in jobs for path in _present(job, names.OF_JOB)
    ]
    for path in paths:
        target = earlier / path.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)


def write_config(job: Job) -> None:
    write_text(job.folder / names.HYDRA / names.CONFIG, to_yaml(job.config.recorded))
    write_text(job.folder / names.HYDRA / names.OVERRIDES, to_yaml(job.overrides))


def discard(folder: Path, job: Path | None = None) -> None:
    """Take away what a launch made before it was refused."""
    if folder.is_dir() and not _jobs_of_earlier_launch(folder):
        for log in (folder / names.LOGS).glob(names.WORKER_LOG.format("*")):
            log.unlink()
        for empty in (job, folder / names.LOGS, folder, folder.parent):
            if empty and empty != Path.cwd():
                with suppress(OSError):
                    empty.rmdir()
