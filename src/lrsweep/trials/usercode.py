"""Loading the user's `file.py:name` or `package.module:name`."""

import importlib
import sys
import traceback
from importlib import util
from pathlib import Path
from types import ModuleType
from typing import Any

from lrsweep.errors import InputError
from lrsweep.shadowing import is_users
from lrsweep.trials.imports import search_first


def import_root(file: Path) -> Path:
    """The folder above the file's package, or the file's own if it is in none."""
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())


def locate(reference: str, root: Path) -> Path | None:
    """The file that a reference leads to from `root`, if there is one. Nothing is imported."""
    where = reference.rpartition(":")[0]
    if where.endswith(".py"):
        candidates = [root / Path(where).expanduser()]
    else:
        module = root.joinpath(*where.split("."))
        candidates = [module.with_suffix(".py"), module / "__init__.py"]
    return next((file.resolve() for file in candidates if file.is_file()), None)


def load(key: str, reference: str, root: Path) -> Any:
    """`key` is the setting that holds the reference, for messages."""
    where, _, name = reference.rpartition(":")
    importlib.invalidate_caches()
    if not where.endswith(".py"):
        module = _import_module(where, root)
        missing = f"module {where}"
    else:
        file = locate(reference, root)
        module = _import_file(file, root) if file else None
        missing = f"file {root / where}"
    if module is None:
        raise InputError(f"{key}={reference}: there is no {missing}.")
    if not hasattr(module, name):
        raise InputError(f"{key}={reference}: {where} defines no {name}.")
    return getattr(module, name)


def _import_file(file: Path, root: Path) -> ModuleType:
    search_first(file.parent, import_root(file), root)
    name = ".".join(file.with_suffix("").relative_to(import_root(file)).parts)
    if name in sys.modules:  # as for a file called code.py
        name += "_"
    spec: Any = util.spec_from_file_location(name, file)
    sys.modules[name] = module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import_module(name: str, root: Path) -> ModuleType | None:
    search_first(root)
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module is there, and lacks something itself
        return None


def explain(error: BaseException) -> str:
    """The traceback from the user's first frame on, or all of it if none is theirs."""
    report = traceback.TracebackException.from_exception(error)
    first = next((at for at, frame in enumerate(report.stack) if is_users(frame.filename)), 0)
    del report.stack[:first]
    return "".join(report.format()).strip()
