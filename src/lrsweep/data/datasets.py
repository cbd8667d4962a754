"""Finding the data that the settings name, and preparing it once."""

from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from lrsweep.config.schema import Settings
from lrsweep.config.settings import within
from lrsweep.data import arrays, downloads, examples, prepared, splits
from lrsweep.data.description import Description
from lrsweep.digests import digest, digest_path, versions
from lrsweep.errors import InputError


@dataclass(frozen=True)
class Dataset:
    folder: Path  # of the splits
    description: Description


class Datasets:
    """Looks at each source once, however many jobs name it."""

    def __init__(self, home: Path, cache: Path) -> None:
        self._home, self._cache = home, cache
        self._known: dict[str, Dataset] = {}

    def get(self, settings: Settings, watch: downloads.Watch = downloads.unwatched) -> Dataset:
        key = digest(within(settings, "data"))
        if key not in self._known:
            folder = self._prepare(settings, self._locate(settings, watch))
            self._known[key] = Dataset(folder, Description.load(folder))
        return self._known[key]

    def _locate(self, settings: Settings, watch: downloads.Watch) -> Path | None:
        """The file or folder. The digits have none: they ship with scikit-learn."""
        if settings["data"] == "digits":
            return None
        if is_downloaded(settings):
            return downloads.download(settings["data"], watch)
        path = self._home / Path(settings["data.path"]).expanduser()
        if not path.exists():
            raise InputError(
                f"data.path={settings['data.path']}: there is no such file or folder in "
                f"{self._home}."
            )
        return path

    def _prepare(self, settings: Settings, path: Path | None) -> Path:
        """The folder is named for the source's bytes, so it is never stale."""
        folder = self._cache / digest(_content(path), within(settings, "data"), versions())
        if not prepared.is_whole(folder):
            read = _read(path, settings)
            with prepared.writing(folder) as draft:
                splits.save(read, settings, draft)
        return folder


def is_downloaded(settings: Settings) -> bool:
    return settings["data"] != "digits" and "data.path" not in settings


def _content(path: Path | None) -> str:
    if path is None:
        return metadata.version("scikit-learn")
    files = [*path.glob("*images*"), *path.glob("*labels*")] if path.is_dir() else [path]
    return digest({file.name: digest_path(file) for file in files if file.is_file()})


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

    from lrsweep.data.tables import reader

    label, drop = settings.get("data.label"), settings.get("data.drop", [])
    return reader.read(path, label, drop, settings.get("data.target"))
