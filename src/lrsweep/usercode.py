"""Importing the user's `file.py:name`, and knowing which source files that took."""

import importlib
import site
import sys
import sysconfig
import traceback
from collections.abc import Sequence
from importlib import util
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

import numpy as np

from lrsweep import schedules
from lrsweep.errors import InputError
from lrsweep.settings import Settings

_LIBRARIES: tuple[str | Path, ...] = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    Path(__file__).parent,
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
        stack = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
        importer = next((file for file in stack if "importlib" not in file), __file__)
        if importer == __file__ or is_users(importer):
            return None
        return PathFinder.find_spec(name, [p for p in sys.path if p not in self._folders])


_FINDER = _LibrariesFirst()


def _split(reference: str) -> tuple[str, str]:
    where, _, name = reference.rpartition(":")
    return where, name


def import_root(file: Path) -> Path:
    """The folder above the file's package, or the file's own if it is in none."""
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())


def load(key: str, reference: str, home: Path) -> Any:
    """The object that `file.py:name` or `package.module:name` refers to."""
    where, name = _split(reference)
    importlib.invalidate_caches()
    if where.endswith(".py"):
        file = (home / Path(where).expanduser()).resolve()
        if not file.is_file():
            raise InputError(f"{key}={reference}: there is no file {file}.")
        root = import_root(file)
        _FINDER.add([file.parent, root, home])
        dotted = ".".join(file.with_suffix("").relative_to(root).parts)
        # Under another name if that one is taken, as it would be for a file called code.py.
        spec: Any = util.spec_from_file_location(dotted + "_" * (dotted in sys.modules), file)
        sys.modules[spec.name] = module = util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        _FINDER.add([home])
        try:
            module = importlib.import_module(where)
        except ModuleNotFoundError as error:
            if not f"{where}.".startswith(f"{error.name}."):
                raise
            raise InputError(f"{key}={reference}: there is no module {where}.") from None
    if not hasattr(module, name):
        raise InputError(f"{key}={reference}: {where} defines no {name}.")
    return getattr(module, name)


class Imports:
    """The user's modules that were imported since this was made."""

    def __init__(self) -> None:
        self._modules, self._path = set(sys.modules), list(sys.path)
        self._package = ""

    def reset(self, reference: str = "") -> None:
        """Forget them, so that importing `reference` runs them anew, with no old state."""
        for name in self._files():
            del sys.modules[name]
        sys.path[:] = self._path
        where = _split(reference)[0]
        self._package = "" if where.endswith(".py") else where.partition(".")[0]

    def sources(self) -> tuple[Path, ...]:
        return tuple(sorted({file for file in self._files().values() if file.is_file()}))

    def _files(self) -> dict[str, Path]:
        """Where each lies. The reference's package counts as the user's even if it is installed."""
        found = {}
        for name, module in [*sys.modules.items()]:
            if name not in self._modules:
                facts = getattr(module, "__dict__", {})
                # A folder without __init__.py has no file, and yet holds on to its modules.
                place = str(facts.get("__file__") or next(iter(facts.get("__path__", ())), "?"))
                source = place.endswith(".py") or Path(place).is_dir()
                if source and (is_users(place) or name.split(".")[0] == self._package):
                    found[name] = Path(place)
        return found


def custom_rates(settings: Settings, steps_per_epoch: int, home: Path) -> schedules.Rates:
    """The rates of `decay=custom`."""
    reference = settings["decay.function"]
    schedule = load("decay.function", reference, home)
    if not callable(schedule) or isinstance(schedule, type):
        raise InputError(
            f"decay.function={reference}: that is a {type(schedule).__name__}. Name a function "
            "of (t, T), or an instance of a Keras schedule."
        )

    def function(steps: schedules.Vector, over: int) -> schedules.Vector:
        extra = () if hasattr(schedule, "get_config") else (over,)  # Keras's take the step alone
        return np.array([float(schedule(int(step), *extra)) for step in steps])

    return schedules.rates(settings, steps_per_epoch, function)


def explain(error: BaseException) -> str:
    """The traceback from the user's first frame on, or all of it if none is theirs."""
    report = traceback.TracebackException.from_exception(error)
    first = next((at for at, frame in enumerate(report.stack) if is_users(frame.filename)), 0)
    del report.stack[:first]
    return "".join(report.format()).strip()
