"""Finding the data that the settings name, and preparing it once."""

from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from lrsweep.data import arrays, examples, prepared, splits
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
    if not prepared.is_whole(folder):
        read = _read(path, settings)
        with prepared.writing(folder) as draft:
            splits.save(read, settings, draft)
    return folder


def _read(path: Path | None, settings: Settings) -> examples.Examples:
    if path is None:
        from sklearn.datasets import load_digits

        digits = load_digits()
        raw = {"x_train": digits.images.astype("uint8"), "y_train": digits.target}
        return examples.from_arrays(raw, settings)
    if path.is_dir() or path.name.lower().endswith((".npz", ".tar.gz")):
        if keys := sorted(settings.keys() & {"data.label", "data.drop"}):
            raise InputError(f"{keys[0]} is for tables, which {path.name} is not. Leave it out.")
        return examples.from_arrays(arrays.read(path), settings)

    from lrsweep.data import table

    label, drop = settings.get("data.label"), settings.get("data.drop", [])
    return table.read(path, label, drop, settings.get("data.target"))
