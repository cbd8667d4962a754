"""The user's modules in a process: finding them, listing them and forgetting them."""

import sys
from pathlib import Path

from lrsweep.shadowing import Guard, is_users
from lrsweep.trials.assigning import Assigner

_GUARD = Guard(())


def search_first(*folders: Path) -> None:
    """As for a script, but only for the user's own imports."""
    sys.path[:0] = map(str, folders)
    _GUARD.folders.update(map(str, folders))
    if _GUARD not in sys.meta_path:
        _GUARD.install()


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
        sys.meta_path[:] = [each for each in sys.meta_path if not isinstance(each, Assigner)]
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
