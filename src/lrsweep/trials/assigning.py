"""Giving the user's modules, as a worker imports them, the values that they have in the caller."""

import pickle
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from lrsweep.config.origin import ModuleValues

_UNSET = object()


class Assigner:
    """A finder, for the modules that a factory imports only when it is called."""

    def __init__(self, values: Mapping[str, ModuleValues]) -> None:
        self._values = values
        self.assigned: list[str] = []  # the names whose values were not those of their files

    def install(self) -> None:
        """Once the factory has been imported: the caller, too, set its values after that."""
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        for name in sorted(self._values.keys() & sys.modules.keys()):
            self._assign(sys.modules[name])

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in self._values else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_assign(module: ModuleType) -> None:
            execute(module)
            self._assign(module)

        spec.loader.exec_module = execute_and_assign
        return spec  # type: ignore[no-any-return]

    def _assign(self, module: ModuleType) -> None:
        sent = self._values[module.__name__]
        if Path(module.__file__ or "").resolve() != sent.file:
            return
        for (*owners, name), value in pickle.loads(sent.pickled).items():
            holder: object = module
            for owner in owners:
                holder = getattr(holder, owner, None)
            own = getattr(holder, name, _UNSET)
            if holder is not None and not _is_same(own, value):
                # A frozen dataclass refuses `setattr`.
                assign = setattr if isinstance(holder, type) else object.__setattr__
                assign(holder, name, value)
                self.assigned.append(".".join([module.__name__, *owners, name]))


def _is_same(own: object, value: object) -> bool:
    return own == value if isinstance(own, set | frozenset) else repr(own) == repr(value)
