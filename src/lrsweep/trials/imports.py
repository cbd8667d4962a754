"""The user's modules in a process: finding them, listing them and forgetting them."""

import site
import sys
import sysconfig
import traceback
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.resources import files
from pathlib import Path

_LIBRARIES = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(files("lrsweep")),
)


def is_users(file: str) -> bool:
    generated = Path(file).name.startswith(("<", "__autograph_generated"))
    return not generated and not any(map(Path(file).is_relative_to, _LIBRARIES))


class _LibrariesFirst:
    """The user's folders come first on the path, as for a script. But not for libraries' imports.

    Otherwise an unrelated statistics.py there would run when a library first needs Python's own.
    """

    def __init__(self) -> None:
        self._folders: set[str] = set()

    def add(self, folders: Sequence[Path]) -> None:
        sys.path[:0] = map(str, folders)
        self._folders.update(map(str, folders))
        if self not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None:  # a submodule is found within its package
            return None
        stack = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
        importer = next(file for file in stack if "importlib" not in file and file != __file__)
        if is_users(importer) or Path(importer) == Path(__file__).with_name("usercode.py"):
            return None
        return PathFinder.find_spec(name, [p for p in sys.path if p not in self._folders])


_FINDER = _LibrariesFirst()


def search_first(*folders: Path) -> None:
    _FINDER.add(folders)


class Imports:
    """The user's modules that were imported since this was made."""

    def __init__(self) -> None:
        self._modules, self._path = set(sys.modules), list(sys.path)
        self._package = ""

    def reset(self, reference: str) -> None:
        """Forget them, so that importing `reference` runs them anew, with no old state."""
        for name in self._places():
            del sys.modules[name]
        sys.path[:] = self._path
        where = reference.rpartition(":")[0]
        self._package = "" if where.endswith(".py") else where.partition(".")[0]

    def sources(self) -> tuple[Path, ...]:
        return tuple(sorted({file for file in self._places().values() if file.is_file()}))

    def _places(self) -> dict[str, Path]:
        """Where each lies. The reference's package counts as the user's even if it is installed."""
        found = {}
        for name in sys.modules.keys() - self._modules:
            place = _place(sys.modules[name])
            if place and (is_users(str(place)) or name.partition(".")[0] == self._package):
                found[name] = place
        return found


def _place(module: object) -> Path | None:
    """A module's source file. A package without __init__.py has only its folder."""
    facts = getattr(module, "__dict__", {})  # a lazy module would load if it were asked
    if file := facts.get("__file__"):
        return Path(file) if str(file).endswith(".py") else None
    folder = next(iter(facts.get("__path__", ())), None)
    return Path(folder) if folder and Path(folder).is_dir() else None
