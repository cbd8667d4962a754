"""From `tracking.uri` to the address that is opened."""

import os
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from sqlalchemy import URL, make_url

from lrsweep import masking

_SQLITE = "sqlite:///"
_DIALECTS = ("sqlite", "postgresql", "mysql", "mssql")


def resolve(asked: str | None, home: Path) -> str:
    uri = asked or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
    if file := sqlite_file(uri):
        return make_url(uri).set(database=str(home / file)).render_as_string()
    return _unmasked(uri) if masking.is_masked(uri) else uri


def _unmasked(uri: str) -> str:
    """A printed command has a mask for the password, which MLflow's variables may supply."""
    usual = os.environ.get("MLFLOW_TRACKING_URI", "")
    if masking.mask_passwords(usual) == uri:
        return usual
    return masking.with_password(uri, quote(os.environ.get("MLFLOW_TRACKING_PASSWORD", ""), ""))


def sqlite_file(uri: str) -> Path | None:
    return Path(make_url(uri).database or "") if uri.startswith(_SQLITE) else None


def sqlite_uri(file: Path) -> str:
    return URL.create("sqlite", database=str(file)).render_as_string()


def local_path(uri: str) -> Path:
    """Of a `file:` address."""
    return Path(url2pathname(urlsplit(uri).path))


def is_database(uri: str) -> bool:
    """Whether the client opens the tables itself, with no server between."""
    return uri.partition(":")[0].partition("+")[0] in _DIALECTS
