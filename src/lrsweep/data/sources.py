"""Finding the data that the settings name, and preparing it once."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from lrsweep.data import arrays, splits
from lrsweep.errors import InputError
from lrsweep.identity import digest, digest_path, versions
from lrsweep.settings import Settings, within


def prepare(settings: Settings, home: Path, cache: Path, download: Callable[[str], Path]) -> Path:
    """The folder of the split data. It is keyed by the source's bytes, so it is never stale."""
    if settings["data"] == "digits":
        path, content = None, metadata.version("scikit-learn")
    else:
        named = settings.get("data.path")
        path = home / Path(named).expanduser() if named else download(settings["data"])
        if not path.exists():
            raise InputError(f"data.path={named}: there is no such file or folder in {home}.")
        files = [*path.glob("*images*"), *path.glob("*labels*")] if path.is_dir() else [path]
        content = digest({file.name: digest_path(file) for file in files if file.is_file()})

    folder = cache / digest(content, within(settings, "data"), versions())
    if not folder.exists():
        raw = _read(path, settings)
        cache.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=cache, prefix=".draft-"))
        try:
            splits.save(raw, settings, draft / "data")
            with suppress(OSError):  # another launch got there first
                (draft / "data").rename(folder)
        finally:
            shutil.rmtree(draft)
    return folder


def _read(path: Path | None, settings: Settings) -> arrays.Arrays:
    if path is None:
        from sklearn.datasets import load_digits

        digits = load_digits()
        return {"x_train": digits.images.astype("uint8"), "y_train": digits.target}
    if path.is_dir() or path.name.lower().endswith((".npz", ".tar.gz")):
        for key in settings.keys() & {"data.label", "data.drop"}:
            raise InputError(f"{key} is for CSV files, which {path.name} is not. Leave it out.")
        return arrays.read(path)

    from lrsweep.data import table

    return table.read(path, settings.get("data.label"), settings.get("data.drop", []))
