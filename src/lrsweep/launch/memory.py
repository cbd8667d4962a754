"""What the workers need of the calling process: its factory, and the values that it has set."""

import inspect
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from types import FunctionType, SimpleNamespace
from typing import Any

import cloudpickle

from lrsweep.config.origin import ModuleValues
from lrsweep.config.overrides import IN_MEMORY
from lrsweep.errors import InputError
from lrsweep.shadowing import is_users
from lrsweep.task import Task

_DEPTH = 3  # as in helper.config.model.units


def sent(function: Callable[..., Task]) -> tuple[str, bytes | None]:
    """Its `workload.factory`, and its pickle unless the workers can import it by that name."""
    if not callable(function):
        raise InputError(
            f"task is a {type(function).__name__}. Pass a function that returns a Task."
        )
    name = getattr(function, "__name__", "")
    module = sys.modules.get(getattr(function, "__module__", ""))
    file = _file(module)
    if module is None or file is None or getattr(module, name, None) is not function:
        return f"{IN_MEMORY}:{name if name.isidentifier() else 'task'}", _pickled(function)
    if module.__package__:
        return f"{module.__name__}:{name}", None
    if file.is_relative_to(Path.cwd()):
        file = file.relative_to(Path.cwd())
    return f"{file}:{name}", None


def module_values() -> dict[str, ModuleValues]:
    """Workers import the user's modules afresh, and would miss a `helper.UNITS = 64`."""
    found = {}
    for name, module in list(sys.modules.items()):
        file = _file(module)
        if file and is_users(str(file)):
            values = {path: value for path, value in _values(module, ()) if _can_pickle(value)}
            found[name] = ModuleValues(file.resolve(), cloudpickle.dumps(values))
    return found


def _file(module: object) -> Path | None:
    facts = getattr(module, "__dict__", {})  # a lazy module would load if it were asked
    file = str(facts.get("__file__"))
    return Path(file) if file.endswith(".py") and facts.get("__name__") != IN_MEMORY else None


def _values(holder: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in list(vars(holder).items()):
        if name.startswith(("__", "@")):
            continue
        if _is_plain(value) or _is_the_caller_s(value):
            yield (*path, name), value
        elif len(path) + 1 < _DEPTH and _holds_settings(value):
            yield from _values(value, (*path, name))


def _is_plain(value: object) -> bool:
    if type(value) is dict:
        return all(map(_is_plain, value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return type(value).__module__ == "builtins" and all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | str | bytes | PurePath)


def _is_the_caller_s(value: object) -> bool:
    return isinstance(value, FunctionType | type) and value.__module__ == IN_MEMORY


def _holds_settings(value: object) -> bool:
    """A namespace, or a class or object of the user's that builds on no library's."""
    if isinstance(value, Namespace | SimpleNamespace):
        return True
    classes = (value if isinstance(value, type) else type(value)).__mro__[:-1]
    files = [_file(sys.modules.get(each.__module__)) for each in classes]
    return hasattr(value, "__dict__") and all(file and is_users(str(file)) for file in files)


def _pickled(function: Callable[..., Task]) -> bytes:
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        culprit = next(_unpicklable(function, {function}), "something")
        raise InputError(
            f"The task uses {culprit}, which cannot be sent to a worker ({error}). "
            "Create that inside the function."
        ) from None


def _unpicklable(function: Any, seen: set[Any]) -> Iterator[str]:
    """What it captures, directly or through other functions."""
    for name, value in _captured(function).items():
        if isinstance(value, FunctionType) and value not in seen:
            yield from _unpicklable(value, seen | {value})
        elif not isinstance(value, FunctionType) and not _can_pickle(value):
            yield f"`{name}`, a {type(value).__name__}"


def _captured(function: Any) -> dict[str, Any]:
    if not isinstance(function, FunctionType):  # such as a partial
        return {"func": getattr(function, "func", None), **getattr(function, "keywords", {})}
    codes, names = [function.__code__], set()
    for code in codes:
        names |= set(code.co_names)
        codes += filter(inspect.iscode, code.co_consts)
    defaults = {p.name: p.default for p in inspect.signature(function).parameters.values()}
    used = {name: value for name, value in function.__globals__.items() if name in names}
    return {**inspect.getclosurevars(function).nonlocals, **defaults, **used}


def _can_pickle(value: object) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception:
        return False
    return True
