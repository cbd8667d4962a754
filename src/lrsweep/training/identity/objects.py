"""Hashing Python that runs during training: its bytecode, and all that it can reach.

Comments, line numbers and the names of files are no part of that.
"""

import sys
import threading
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from lrsweep.digests import digest
from lrsweep.shadowing import is_users
from lrsweep.training.identity import datasets, graphs

_LOCKS = type(threading.Lock()), type(threading.RLock())


class Unreadable(Exception):
    """The message is the type of an object whose state cannot be read."""


def state(value: object) -> str:
    """Raises Unreadable."""
    try:
        return digest(Walk().describe(value))
    except RecursionError:
        raise Unreadable("deeply nested object") from None


def code(function: object) -> str:
    """A hash of a function's own statements, without the values that they use."""
    own = getattr(function, "__code__", None)
    return digest(Walk().describe(own))


class Walk:
    """Describes objects as JSON values. One that it meets again stands by its number."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, object]] = {}  # each is held, so that its id stays its own

    def describe(self, value: Any) -> object:
        if value is None or isinstance(value, int | float | complex | str | np.generic):
            return repr(value)
        if isinstance(value, bytes | bytearray):
            return digest(bytes(value))
        if isinstance(value, tuple):
            return list(map(self.describe, value))
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return self._describe_new(value)

    def _describe_new(self, value: Any) -> object:
        match value:
            case np.ndarray() if value.dtype == object:
                return [value.shape, self.describe(tuple(value.flat))]
            case np.ndarray() | tf.Tensor() | tf.RaggedTensor() | tf.Variable() | keras.Variable():
                return graphs.contents(value)
            case set() | frozenset():
                return sorted(map(state, value))
            case CodeType():
                return self.describe((value.co_code, value.co_consts, value.co_names))
            case FunctionType():
                return self._function(value)
            case ModuleType() | type():
                return self._namespace(value)
            case property():
                return self.describe(value.fget)
            case staticmethod() | classmethod():
                return self.describe(value.__func__)
            case keras.Layer():
                return self.describe((type(value), value.get_config(), value.variables))
            case tf.data.Dataset():
                reading = datasets.read(value)
                return [reading.digest, self.describe(reading.callbacks)]
        return None if isinstance(value, _LOCKS) else self._pickled(value)

    def _function(self, function: FunctionType) -> object:
        cells = tuple(cell.cell_contents for cell in function.__closure__ or () if _is_set(cell))
        if not _is_own(function.__code__.co_filename):
            return [function.__module__, function.__qualname__, self.describe(cells)]
        reachable = sys.modules | function.__globals__  # it may import a module itself
        used = tuple(reachable[name] for name in _names(function.__code__) if name in reachable)
        defaults = function.__defaults__, function.__kwdefaults__
        return self.describe((function.__code__, cells, defaults, used))

    def _namespace(self, holder: Any) -> object:
        """A library's modules and classes stand by their names."""
        module = holder if isinstance(holder, ModuleType) else sys.modules.get(holder.__module__)
        file = vars(module).get("__file__") if module else None
        if module and module.__name__ != "__main__" and not (file and _is_own(file)):
            return [module.__name__, holder.__name__]
        members = {
            name: member
            for name, member in sorted(vars(holder).items())
            if not name.startswith(("__", "_abc")) or isinstance(member, FunctionType)
        }
        return self.describe((getattr(holder, "__bases__", ()), members))

    def _pickled(self, value: Any) -> object:
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:
            raise Unreadable(type(value).__name__) from None
        if isinstance(reduced, str):
            return reduced
        return self.describe(tuple(tuple(p) if isinstance(p, Iterator) else p for p in reduced))


def _is_own(file: str) -> bool:
    """A notebook's cell has no file."""
    return is_users(file) or (file.startswith("<") and not file.startswith("<frozen"))


def _is_set(cell: Any) -> bool:
    return bool(cell != type(cell)())


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]
