"""From a report to each trial's files and MLflow run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

from lrsweep.files import relative
from lrsweep.store import names
from lrsweep.store.records import Record

UI_HOST, UI_PORT = "127.0.0.1", 5000  # where `lrsweep ui` serves, if it can


@dataclass(frozen=True)
class Links:
    name: str
    folder: str
    rows: str | None
    error: str | None
    run: str | None


def job_names(records: Sequence[Record]) -> dict[Record, str]:
    """Each job's number, after its sweep's name if there are several."""
    sweeps = {record.sweep for record in records}
    if len(sweeps) == 1:
        return {record: str(record.job) for record in records}
    shared = Path(os.path.commonpath([sweep.parent for sweep in sweeps]))
    return {r: (r.sweep.relative_to(shared) / str(r.job)).as_posix() for r in records}


def of(records: Sequence[Record], report: Path) -> dict[Record, Links]:
    found = {}
    for record, name in job_names(records).items():
        folder = address(record.folder, report)
        found[record] = Links(
            name=name,
            folder=folder,
            rows=folder + names.ROWS if record.steps else None,
            error=folder + names.ERROR if record.error else None,
            run=record.mlflow_run_id and f"{_ui(record)}/#/runs/{quote(record.mlflow_run_id)}",
        )
    return found


def address(folder: Path, report: Path) -> str:
    return f"{quote(Path(relative(folder, report)).as_posix())}/"


def _ui(record: Record) -> str:
    uri = record.config.get("tracking", {}).get("uri") or os.environ.get("MLFLOW_TRACKING_URI", "")
    if not uri.startswith(("http://", "https://")):
        return f"http://{UI_HOST}:{UI_PORT}"
    parts = urlsplit(uri)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
