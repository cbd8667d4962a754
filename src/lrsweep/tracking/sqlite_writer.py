"""The same writes, straight into the tables of a SQLite store.

MLflow's client spends longer on a run than a small model does on its training.
"""

import math
import shutil
import sqlite3
import time
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

from mlflow import MlflowClient

from lrsweep.tracking import addresses
from lrsweep.tracking.points import Curves
from lrsweep.tracking.tags import NAME
from lrsweep.tracking.writer import Writer

_POINT = {"run_uuid", "timestamp", "key", "step", "value", "is_nan"}
_COLUMNS = {
    "runs": {
        *("run_uuid", "name", "experiment_id", "artifact_uri", "status", "lifecycle_stage"),
        *("start_time", "end_time", "deleted_time", "user_id", "entry_point_name"),
        *("source_type", "source_name", "source_version"),
    },
    "tags": {"run_uuid", "key", "value"},
    "params": {"run_uuid", "key", "value"},
    "metrics": _POINT,
    "latest_metrics": _POINT,
}
_LONGEST = {"tags": 8000, "params": 6000}  # MLflow cuts values there
_NEW_RUN = """
    INSERT INTO runs (run_uuid, name, start_time, experiment_id, artifact_uri, status,
        lifecycle_stage, user_id, source_type, source_name, source_version, entry_point_name)
    SELECT :id, :name, :now, experiment_id,
        rtrim(artifact_location, '/') || '/' || :id || '/artifacts',
        'RUNNING', 'active', 'unknown', 'UNKNOWN', '', '', ''
    FROM experiments WHERE experiment_id = :experiment AND lifecycle_stage = 'active'"""
_NEW_POINT = "(run_uuid, timestamp, key, step, value, is_nan) VALUES (?, ?, ?, ?, ?, ?)"
_IF_LATER = """
    ON CONFLICT (key, run_uuid) DO UPDATE
    SET step = excluded.step, value = excluded.value, is_nan = excluded.is_nan
    WHERE excluded.step > step"""
_RENAME = """
    UPDATE runs SET name = :name WHERE run_uuid = :id AND name != :name
    AND name = (SELECT value FROM tags WHERE run_uuid = :id AND key = :tag)"""
_END = "UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ? AND lifecycle_stage = 'active'"


def writer_for(client: MlflowClient) -> Writer:
    """The client's own, unless the store is a file whose tables are as they are known here."""
    file = addresses.sqlite_file(client.tracking_uri)
    if file is None:
        return Writer(client)
    database = sqlite3.connect(file, timeout=60, check_same_thread=False)
    listing = "SELECT name FROM pragma_table_info(?)"
    found = {table: {name for (name,) in database.execute(listing, [table])} for table in _COLUMNS}
    if found == _COLUMNS:
        return _SqliteWriter(client, database)
    database.close()
    return Writer(client)


class _SqliteWriter(Writer):
    def __init__(self, client: MlflowClient, database: sqlite3.Connection) -> None:
        super().__init__(client)
        self._database = database

    def may_have(self, key: str, value: str) -> bool:
        query = "SELECT 1 FROM tags WHERE key = ? AND value = ? LIMIT 1"
        return bool(self._database.execute(query, [key, value]).fetchall())

    def create(
        self, experiment: str, name: str, tags: Mapping[str, str], parameters: Mapping[str, str]
    ) -> tuple[str, int]:
        run_id, now = uuid.uuid4().hex, _now()
        with self._database:
            row = {"id": run_id, "name": name, "now": now, "experiment": int(experiment)}
            if not self._database.execute(_NEW_RUN, row).rowcount:
                raise LookupError(f"the experiment {experiment} was deleted")
            self._insert("tags", run_id, {**tags, "mlflow.runName": name})
            self._insert("params", run_id, parameters)
        return run_id, now

    def set_tags(self, run_id: str, tags: Mapping[str, str]) -> None:
        with self._database:
            self._insert("tags", run_id, tags)

    def rename(self, run_id: str, name: str) -> None:
        with self._database:
            if self._database.execute(_RENAME, {"id": run_id, "name": name, "tag": NAME}).rowcount:
                self._insert("tags", run_id, {NAME: name, "mlflow.runName": name})

    def log(self, run_id: str, timestamp: int, curves: Curves) -> None:
        """MLflow keeps NaN as a 0 with a flag."""
        rows = [
            (run_id, timestamp, key, step, *((value, 0) if math.isfinite(value) else (0, 1)))
            for key, curve in curves.items()
            for step, value in curve
        ]
        latest = {row[2]: row for row in rows}.values()
        with self._database as database:
            database.executemany(f"INSERT OR IGNORE INTO metrics {_NEW_POINT}", rows)
            database.executemany(f"INSERT INTO latest_metrics {_NEW_POINT} {_IF_LATER}", latest)

    def attach(self, run_id: str, files: Iterable[Path], texts: Mapping[str, str]) -> None:
        query = "SELECT artifact_uri FROM runs WHERE run_uuid = ?"
        [(uri,)] = self._database.execute(query, [run_id]).fetchall()
        if not uri.startswith("file:"):
            super().attach(run_id, files, texts)
            return
        folder = addresses.local_path(uri)
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copyfile(file, folder / file.name)
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")

    def end(self, run_id: str, status: str, tags: Mapping[str, str]) -> None:
        with self._database:
            if not self._database.execute(_END, [status, _now(), run_id]).rowcount:
                raise LookupError(f"the run {run_id} was deleted")
            self._insert("tags", run_id, tags)

    def close(self) -> None:
        self._database.close()

    def _insert(self, table: str, run_id: str, values: Mapping[str, str]) -> None:
        rows = [(run_id, key, value[: _LONGEST[table]]) for key, value in values.items()]
        statement = f"INSERT OR REPLACE INTO {table} (run_uuid, key, value) VALUES (?, ?, ?)"
        self._database.executemany(statement, rows)


def _now() -> int:
    return int(time.time() * 1000)
