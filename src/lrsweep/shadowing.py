"""Keeping a file of the user's from being run in the place of a library's module.

A folder on Python's path may hold a code.py, a statistics.py or a lz4.py. Libraries import such
names, some of them only to see whether they are installed.
"""

import dis
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType

_PACKAGE = Path(__file__).parent
_LIBRARIES: tuple[str | Path, ...] = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    _PACKAGE,
)
# These import what the user has named: in a reference, a config, a pickle or a saved model.
_ON_THE_USER_S_BEHALF = ("usercode", "hydra", "pickle", "serialization", "importlib.metadata")


def is_users(file: str) -> bool:
    generated = Path(file).name.startswith(("<", "__autograph_generated"))
    return not generated and not any(map(Path(file).is_relative_to, _LIBRARIES))


def own_folders() -> list[str]:
    """The entries of the path that are the current folder, or the running script's."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    own = {Path.cwd(), Path(script).resolve().parent if script else Path.cwd()}
    own -= {Path(folder).resolve() for folder in (*_LIBRARIES, _PACKAGE.parent)}
    return [entry for entry in sys.path if Path(entry).resolve() in own]


class Guard:
    """A finder that hides some folders from libraries."""

    def __init__(self, folders: Iterable[str]) -> None:
        self.folders = set(folders)

    def install(self) -> None:
        """Last before the path is searched, and after any earlier guard."""
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        users = PathFinder.find_spec(name, list(self.folders)) if path is None else None
        if users is None or not _is_for_a_library():
            return None
        others = [entry for entry in sys.path if not _is_hidden(entry)]
        spec = PathFinder.find_spec(name, others)
        if spec is None and users.loader:  # a bare folder runs nothing
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec


@contextmanager
def guarded() -> Iterator[None]:
    """For the driver. Its workers inherit the order of its path, before they have a guard."""
    before, own = list(sys.path), own_folders()
    guard = Guard(own)
    sys.path[:] = [entry for entry in before if entry not in own] + own
    guard.install()
    try:
        yield
    finally:
        sys.meta_path.remove(guard)
        sys.path[:] = before + [entry for entry in sys.path if entry not in before]


def _is_hidden(entry: str) -> bool:
    return any(entry in guard.folders for guard in sys.meta_path if isinstance(guard, Guard))


def _is_for_a_library() -> bool:
    by_name = False
    for frame, _ in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__", "")
        is_statement = _is_at_an_import_statement(frame)
        if not is_statement and any(word in module for word in _ON_THE_USER_S_BEHALF):
            return False
        if module != __name__ and not module.startswith(("importlib", "_frozen_importlib")):
            is_library = module != "__main__" and not is_users(frame.f_code.co_filename)
            return is_library and (is_statement or by_name)  # else it is an unpickler, in C
        by_name = by_name or module in ("importlib", "importlib.util")
    return False


def _is_at_an_import_statement(frame: FrameType) -> bool:
    return frame.f_code.co_code[frame.f_lasti] == dis.opmap["IMPORT_NAME"]
