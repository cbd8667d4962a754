"""Importing the user's `file.py:name`, and knowing which source files that took."""

import importlib
import site
import sys
import sysconfig
import traceback
from importlib import util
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


def _split(reference: str) -> tuple[str, str]:
    where, _, name = reference.rpartition(":")
    return where, name


def load(key: str, reference: str, home: Path) -> Any:
    """The object that `file.py:name` or `package.module:name` refers to."""
    where, name = _split(reference)
    importlib.invalidate_caches()
    if where.endswith(".py"):
        file = (home / Path(where).expanduser()).resolve()
        spec = util.spec_from_file_location(file.stem, file)
        if not (file.is_file() and spec and spec.loader):
            raise InputError(f"{key}={reference}: there is no file {file}.")
        sys.path[:0] = [str(file.parent), str(home)]
        module = util.module_from_spec(spec)
        sys.modules[f"_{file.stem}" if file.stem in sys.modules else file.stem] = module
        spec.loader.exec_module(module)
    else:
        sys.path.insert(0, str(home))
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
        return tuple(sorted(set(self._files().values())))

    def _files(self) -> dict[str, Path]:
        """The package of the reference counts as the user's even where it is installed."""
        new = {name: module for name, module in [*sys.modules.items()] if name not in self._modules}
        files = {n: str(getattr(m, "__dict__", {}).get("__file__")) for n, m in new.items()}
        return {
            name: Path(file)
            for name, file in files.items()
            if file.endswith(".py") and (is_users(file) or name.split(".")[0] == self._package)
        }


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
