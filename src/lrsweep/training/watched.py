"""Data files that are read while training goes on: their content, and whether it still stands."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from lrsweep.digests import digest, digest_path
from lrsweep.errors import InputError


class Watched:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = list(paths)
        self._stamps = self._look()

    def _look(self) -> dict[Path, tuple[int, ...]]:
        return {file: _stamp(file) for path in self._paths for file in _files(path)}

    def content(self, path: Path) -> str:
        """A hash of one of the files or folders."""
        inside = (file for file in self._stamps if file.is_relative_to(path))
        return digest({str(f.relative_to(path)): _digest(f, self._stamps[f]) for f in inside})

    def verify(self) -> None:
        if changed := self._look().items() ^ self._stamps.items():
            file, _ = min(changed)
            raise InputError(f"{file} changed during the sweep. Run the sweep again.")


def _files(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for entry in path.iterdir():
            yield from _files(entry)
    elif path.exists():
        yield path


def _stamp(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def _digest(file: Path, stamp: tuple[int, ...]) -> str:
    """A worker reads a large file once, not once for each seed."""
    return digest_path(file)
