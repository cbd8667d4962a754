"""Making sure that MLflow's client finds a database at its own schema.

The client would migrate an older one in place, after which that database's own MLflow could no
longer open it.
"""

import shlex
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import mlflow
import sqlalchemy
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from lrsweep.errors import InputError
from lrsweep.files import atomic
from lrsweep.tracking import addresses

_ONLY_OUR_RUNS = """
    SELECT count(*) > 0 AND count(*) = count(tags.key) FROM runs LEFT JOIN tags
    ON tags.run_uuid = runs.run_uuid AND tags.key = 'lrsweep.kind'
    AND runs.artifact_uri LIKE 'file:%/mlartifacts/%'"""


def create(file: Path) -> None:
    """In a draft: a kill in the middle of making the tables would leave a file that never opens."""
    with atomic(file) as draft:
        disconnect(mlflow.MlflowClient(addresses.sqlite_uri(draft)))


def disconnect(client: Any) -> None:
    """Drop what MLflow keeps for the whole process, which may lead to files that have moved."""
    client._tracking_client.store.engine.dispose()
    mlflow.tracking._tracking_service.utils._artifact_repos_cache.clear()


def check(uri: str, say: Callable[[str], None]) -> None:
    """Refuse a database of another MLflow, unless it is a file of lrsweep's own to upgrade."""
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    file = addresses.sqlite_file(uri)
    with engine.connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
        if revision == _revisions()[0]:
            return
        if revision is None and not sqlalchemy.inspect(connection).has_table("experiments"):
            return  # MLflow has yet to make its tables
        if revision and revision not in _revisions():
            raise InputError(
                f"{uri} was made by a later MLflow than this one, {mlflow.__version__}. "
                "Upgrade MLflow, or name another store with tracking.uri=sqlite:///lrsweep.db."
            )
        ours = file and connection.scalar(sqlalchemy.text(_ONLY_OUR_RUNS))
    if not (file and ours):
        raise InputError(
            f"{uri} was made by an earlier MLflow, which could not open it after an upgrade. "
            "It is untouched. Name another store with tracking.uri=sqlite:///lrsweep.db, or back "
            f"it up and run: {shlex.join(['mlflow', 'db', 'upgrade', uri])}"
        )
    backup = file.with_name(f"{file.name}.{revision}.backup")
    _upgrade(file.resolve(), backup)
    say(f"Upgraded {file.name} for MLflow {mlflow.__version__}. As it was before: {backup}")


@cache
def _revisions() -> list[str]:
    """The schemas that this MLflow knows, newest first."""
    scripts = ScriptDirectory(Path(mlflow.__file__).parent / "store" / "db_migrations")
    return [script.revision for script in scripts.walk_revisions()]


def _upgrade(file: Path, backup: Path) -> None:
    """In a copy, since a migration is not atomic."""
    with (
        atomic(backup) as draft,
        closing(sqlite3.connect(file)) as source,
        closing(sqlite3.connect(draft)) as copy,
    ):
        source.backup(copy)
    with atomic(file) as draft:
        shutil.copyfile(backup, draft)
        arguments = ["-P", "-m", "mlflow", "db", "upgrade", addresses.sqlite_uri(draft)]
        upgrade = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
        if upgrade.returncode:
            raise InputError(
                f"{file} is untouched, as `mlflow db upgrade` failed on a copy. Name another "
                f"store with tracking.uri=sqlite:///lrsweep.db.\n{upgrade.stderr[-500:]}"
            )
