"""Following a project that was moved or copied. MLflow stores each artifact's absolute path."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from lrsweep.tracking import addresses

OURS = "mlartifacts"  # beside the database
_IN_A_PROJECT = re.compile(rf"(?P<home>.*)/(?P<inside>{OURS}(/\w+/artifacts)?|mlruns/\d+(/.*)?)")
_OF_LRSWEEP = """
    SELECT artifact_location, min(artifact_uri)
    FROM experiments LEFT JOIN runs USING (experiment_id)
    WHERE experiment_id IN (SELECT experiment_id FROM experiment_tags WHERE key = 'lrsweep.kind')
    OR run_uuid IN (SELECT run_uuid FROM tags WHERE key = 'lrsweep.kind')
    GROUP BY experiment_id"""
_ADOPT = """
    UPDATE tags SET value = ? WHERE key = 'lrsweep.store'
    AND run_uuid IN (SELECT run_uuid FROM runs WHERE status = 'RUNNING')"""


def follow(file: Path, store_id: str) -> None:
    """Point the locations in a SQLite store at the folder where it now lies."""
    here = file.resolve().parent
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        experiments = database.execute(_OF_LRSWEEP).fetchall()
        left = {_left_home(file, *experiment) for experiment in experiments} - {None}
        if not left:
            return

        for [location] in database.execute("SELECT artifact_location FROM experiments").fetchall():
            home, inside = _split(location)
            if home in left:
                update = "UPDATE experiments SET artifact_location = ? WHERE artifact_location = ?"
                database.execute(update, ((here / inside).as_uri(), location))
        for run, location in database.execute("SELECT run_uuid, artifact_uri FROM runs").fetchall():
            home, inside = _split(location)
            # Where only the database has moved, its earlier runs keep the artifacts that they have.
            if home and home in left and ((here / inside).exists() or not (home / inside).exists()):
                update = "UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?"
                database.execute(update, ((here / inside).as_uri(), run))
        database.execute(_ADOPT, (store_id,))  # so that the next launch here can close them


def _left_home(file: Path, location: str, run_location: str | None) -> Path | None:
    """The project that an experiment was made in, if the database has moved or was copied from it.

    An experiment that the user has put on another disk shows none of these signs.
    """
    home, _ = _split(location)
    here = file.resolve().parent
    if home is None or home.resolve() == here:
        return None
    _, run = _split(run_location)
    came_along = bool(run) and (here / run).is_dir()
    return home if came_along or not home.exists() or (home / file.name).exists() else None


def _split(location: str | None) -> tuple[Path | None, str]:
    """The project that a location lies in, if any, and where in it."""
    if location and location.startswith("file:"):
        location = addresses.local_path(location).as_posix()
    found = _IN_A_PROJECT.fullmatch(location or "")
    if not found or not Path(found["home"]).is_absolute():
        return None, ""
    return Path(found["home"]), found["inside"]
